// Shared by every fragment shader. Everything is in the head's frame, in mm and linear light.
in vec3 position;
in vec3 normal;
in vec3 irradiance;
in vec4 detail;
in vec4 paint;
out vec4 pixel;

uniform mat4 to_clip;
uniform vec3 camera;
uniform vec3 exposure;
uniform vec3 key_direction;
uniform mat3 to_room;
uniform sampler2D room;
uniform vec4 lens_shape;  // centre x, half width, half height, squareness
uniform vec4 rim_shape;   // centre y, depth, upper thickness, lower thickness

const float PI = 3.14159265;
const float SHOULDER = 0.4;

vec3 develop(vec3 light) {
    vec3 exposed = max(light * exposure, 0.0);
    return sqrt(exposed * inversesqrt(1.0 + SHOULDER * exposed * exposed));
}

vec3 undevelop(vec3 colour) {
    vec3 squared = colour * colour;
    return squared * inversesqrt(1.0 - SHOULDER * squared * squared) / exposure;
}

vec3 surroundings(vec3 direction) {
    vec3 d = to_room * direction;
    return textureLod(room, vec2(atan(d.x, d.z) / (2.0 * PI) + 0.5, 0.5 - 0.5 * d.y), 0.0).rgb;
}

vec2 from_lens_centre(vec2 point) {
    return vec2(abs(point.x) - lens_shape.x, point.y - rim_shape.x);
}

// Negative on the lens.
float outside_lens_mm(vec2 offset) {
    vec2 scaled = abs(offset) / vec2(lens_shape.y * (1.0 + 0.005 * offset.y), lens_shape.z);
    float rounded = length(scaled), squared = sqrt(length(scaled * scaled));
    return (mix(rounded, squared, lens_shape.w) - 1.0) * lens_shape.z;
}

float rim_thickness_mm(vec2 offset) {
    return mix(rim_shape.w, rim_shape.z, smoothstep(-2.0, 8.0, offset.y));
}

// How much of the key light the glasses' rim keeps from a point.
float rim_shadow(vec3 point) {
    vec2 offset = from_lens_centre(point.xy + key_direction.xy * (rim_shape.y - point.z) / max(key_direction.z, 0.3));
    float thickness = rim_thickness_mm(offset);
    return (1.0 - smoothstep(0.0, thickness * 0.5 + 2.0, abs(outside_lens_mm(offset) - 0.5 * thickness))) * min(thickness * 0.4, 1.0);
}
