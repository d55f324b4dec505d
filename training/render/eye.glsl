// A two-sphere eye with a refracting cornea, ray traced through a sheet that spans the lids.
// detail: mm below the upper lid, mm above the lower lid, and -1 at the temple to 1 at the nose.
uniform vec3 centre;
uniform mat3 eye_to_head;
uniform vec4 anatomy;  // centre to the cornea's tip; radii of the cornea, the limbus and the pupil
uniform vec2 pupil_shift;
uniform vec3 lid_shadow;  // light left under the lid, the shadow's depth in mm, light left in the corners
uniform vec3 ambient;
uniform mat3 light_gradient;
uniform vec3 sclera_colour;
uniform vec3 flesh_colour;
uniform float caruncle_start;
uniform float wetness;
uniform sampler2D iris_map;

const float CORNEA_INDEX = 1.376;
const float CHAMBER_DEPTH_MM = 3.5;
const float RAY_START_MM = 30.0;

float distance_to_sphere(vec3 origin, vec3 direction, float radius) {
    float along = dot(origin, direction);
    float discriminant = along * along - dot(origin, origin) + radius * radius;
    return discriminant > 0.0 ? -along - sqrt(discriminant) : -1.0;
}

vec3 light_on(vec3 facing) {
    return max(ambient + light_gradient * facing, 0.2 * ambient);
}

vec3 iris_light(vec3 entry, vec3 ray) {
    vec2 spot = (entry + ray * max((anatomy.x - CHAMBER_DEPTH_MM - entry.z) / ray.z, 0.0)).xy;
    vec2 from_pupil = spot - pupil_shift;
    float outwards = (length(from_pupil) - anatomy.w) / (anatomy.z - anatomy.w);
    vec2 texel = vec2(atan(from_pupil.y, from_pupil.x) / (2.0 * PI), clamp(outwards, 0.03, 0.97));
    vec3 albedo = textureLod(iris_map, texel, 0.0).rgb;
    // The cornea gathers light on the side away from the lamp.
    albedo *= albedo * (1.0 - 0.4 * dot(spot / anatomy.z, (key_direction * eye_to_head).xy));
    return mix(vec3(0.004), albedo, smoothstep(-0.07, 0.07, outwards)) * light_on(eye_to_head[2]);
}

void main() {
    vec3 sight = normalize(position - camera);
    vec3 origin = (position - RAY_START_MM * sight - centre) * eye_to_head;
    vec3 ray = sight * eye_to_head;

    vec3 cornea_centre = vec3(0.0, 0.0, anatomy.x - anatomy.y);
    float limbus_z = cornea_centre.z + sqrt(anatomy.y * anatomy.y - anatomy.z * anatomy.z);
    float to_cornea = distance_to_sphere(origin - cornea_centre, ray, anatomy.y);
    float to_sclera = distance_to_sphere(origin, ray, length(vec2(limbus_z, anatomy.z)));
    bool on_cornea = to_cornea > 0.0 && (origin + to_cornea * ray).z > limbus_z;
    vec3 hit = origin + ray * (on_cornea ? to_cornea : to_sclera > 0.0 ? to_sclera : RAY_START_MM);
    vec3 outward = normalize(on_cornea ? hit - cornea_centre : hit);
    vec3 facing = eye_to_head * outward;

    // The limbus is a little wider than it is tall.
    float limbus_radii = hit.z > 0.0 ? length(hit.xy * vec2(1.0, 1.05)) / anatomy.z : 3.0;
    float flesh = max(smoothstep(caruncle_start, caruncle_start + 0.25, detail.z), 0.5 * smoothstep(0.4, 1.0, abs(detail.z)));
    vec3 light = mix(sclera_colour, flesh_colour, flesh) * light_on(normalize(facing + vec3(0.0, 0.0, 0.8)));
    light *= mix(0.7, 1.0, smoothstep(0.95, 1.35, limbus_radii));
    vec3 refracted = refract(ray, normalize(hit - cornea_centre), 1.0 / CORNEA_INDEX);
    light = mix(iris_light(hit, refracted), light, smoothstep(0.92, 1.09, limbus_radii));

    light *= mix(lid_shadow.x, 1.0, smoothstep(-0.5, lid_shadow.y, detail.x));
    light *= mix(0.8, 1.0, smoothstep(-0.3, 1.5, detail.y)) * mix(1.0, lid_shadow.z, detail.z * detail.z);

    vec3 mirrored = reflect(sight, facing);
    float grazing = 1.0 - clamp(-dot(sight, facing), 0.0, 1.0);
    float fresnel = 0.025 + 0.3 * grazing * grazing * grazing * grazing;
    float unblocked = smoothstep(0.0, 1.5, detail.x) * (1.0 - smoothstep(0.5, 0.85, mirrored.y)) * smoothstep(-0.05, 0.35, mirrored.z);
    light += wetness * fresnel * unblocked * (on_cornea ? 1.0 : 0.35) * surroundings(mirrored);
    pixel = vec4(develop(light), 1.0);
}
