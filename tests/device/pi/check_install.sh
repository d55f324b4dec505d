#!/bin/sh
# `make pi`: the way from `foveal flash` to a working tracker, in throwaway Debian roots and on emulated Arm.
# Usage: check_install.sh BIN_FOLDER [bookworm] [trixie] [arm]. It needs root, mmdebstrap and qemu-user-static.
set -eu

HERE=$(dirname "$(readlink -f "$0")")
ARM_LIBRARIES=/usr/lib/aarch64-linux-gnu

# What the unit starts, as its user and with its settings, but without systemd. There is no camera.
check_service_command() (
    set -a
    . /etc/foveal/token.env
    install -d -o foveal /var/lib/foveal
    # shellcheck disable=SC2046
    XDG_DATA_HOME=/var/lib unshare --net runuser -u foveal -- timeout --preserve-status 15 \
        $(sed -n 's/^ExecStart=//p' /etc/systemd/system/foveal.service) >/tmp/address
    grep -q "token=$FOVEAL_TOKEN" /tmp/address
    [ -z "$(ls -A /var/lib/foveal)" ]
)

check_installed() {
    cd /tmp
    /opt/foveal/current/bin/python -c 'import numpy; print("NumPy", numpy.__version__, numpy.__file__)' |
        grep /usr/lib/python3/dist-packages
    runuser -u foveal -- foveal demo
    check_service_command
    if command -v cc; then exit 1; fi
    systemctl is-enabled foveal
    [ "$(stat -c %a /etc/foveal/token.env)" = 600 ]
    # verify reports an unknown setting without failing.
    complaints=$(systemd-analyze verify /etc/systemd/system/foveal.service /boot/firmware/foveal/foveal-*.service 2>&1)
    [ -z "$complaints" ] || { echo "$complaints" && exit 1; }
    systemd-analyze security --offline=true /etc/systemd/system/foveal.service | tail -n 1
}

check_uninstall() {
    mkdir -p /var/lib/foveal/profiles
    echo mine >/var/lib/foveal/profiles/default
    sh /opt/foveal/install.sh --uninstall
    grep -q mine /var/lib/foveal/profiles/default
    [ -z "$(find /opt /usr/local/bin /etc/systemd -name '*foveal*')" ]
}

# Bookworm has no cloud-init, so its owner installs from a clone.
inside_bookworm() {
    sh /clone/device/pi/kit/install.sh --on-screen
    systemctl is-enabled foveal-screen
    echo "The kiosk's compositor must start."
    install -d -m 700 -o foveal-screen /tmp/screen
    install -d -m 1777 /tmp/.X11-unix
    XDG_RUNTIME_DIR=/tmp/screen WLR_BACKENDS=headless WLR_RENDERER=pixman runuser -u foveal-screen -- cage true
    [ "$(stat -c %a:%G /etc/foveal/screen.html)" = 640:foveal-screen ]
    check_installed
    echo "An upgrade with no network must fail, and leave the installed Foveal working."
    if PIP_RETRIES=0 unshare --net sh /boot/firmware/foveal/install.sh >/dev/null 2>&1; then exit 1; fi
    foveal --version
    check_uninstall
}

inside_trixie() {
    token=$(cat /boot/firmware/foveal/token)
    sh /boot/firmware/foveal/install.sh --first-boot
    [ ! -e /boot/firmware/foveal/token ]
    echo "A first try with no network must fail, and stay scheduled."
    if unshare --net sh /var/lib/foveal-setup/install.sh >/dev/null 2>&1; then exit 1; fi
    systemctl is-enabled foveal-setup
    sh /var/lib/foveal-setup/install.sh
    [ ! -e /var/lib/foveal-setup ]
    [ ! -e /etc/systemd/system/foveal-setup.service ]
    grep -qx "FOVEAL_TOKEN=$token" /etc/foveal/token.env
    check_installed

    apt-get install -qq -y --no-install-recommends cloud-init >/dev/null
    unshare --net cloud-init schema --config-file /boot/firmware/user-data
    echo "An installed Foveal must write the wheel that it came from."
    foveal flash /boot/firmware --dry-run >/tmp/changes
    if grep -e '\.whl' -e user-data /tmp/changes; then exit 1; fi
    check_uninstall
}

in_clean_root() {
    # This machine's certificates and pip settings come along, for those behind a proxy.
    mmdebstrap --quiet --variant=apt --include=systemd,passwd --format=null \
        --customize-hook='cp -r "$SCRATCH/boot" "$SCRATCH/clone" "$1"' \
        --customize-hook='cp --parents -r /usr/local/share/ca-certificates /etc/hosts /etc/pip.conf "$1" || true' \
        --customize-hook="chroot \"\$1\" sh /clone/tests/device/pi/check_install.sh --inside $1" \
        "$1" /dev/null
}

# The arguments are the suite, its Python, and the minor version of its C library.
install_arm_wheels() {
    root=$SCRATCH/arm-$1
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3-numpy,libstdc++6 "$1" "$root"
    numpy=$(sed -n 's/^Version: //p' "$root"/usr/lib/python3/dist-packages/numpy-*-info/[MP]*[AO] | head -n 1)
    # shellcheck disable=SC2046
    "$BIN/pip" install --quiet --no-warn-conflicts --only-binary=:all: --no-compile \
        --target "$root/wheels" --python-version "$2" \
        --platform=manylinux2014_aarch64 $(seq -f '--platform=manylinux_2_%g_aarch64' 17 "$3") \
        "numpy==$numpy" "$SCRATCH"/boot/firmware/foveal/*.whl
    echo "arm64 wheels for $1:" "$(cd "$root/wheels" && echo *.dist-info | sed 's/\.dist-info//g')"
    # As on the Pi, the system's own NumPy is the one that runs.
    rm -r "$root"/wheels/numpy*
}

on_arm() {
    install_arm_wheels bookworm 3.11 36
    install_arm_wheels trixie 3.13 41
    [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
    # The runtimes read this file, and the real processor's would mislead them.
    mkdir -p "$root/proc"
    "$BIN/python" -c 'from foveal.benchmarks.arm.system import CPUINFO; print(CPUINFO)' >"$root/proc/cpuinfo"
    PYTHONHOME=$root/usr PYTHONPATH=$root/wheels OPENCV_FOR_THREADS_NUM=1 qemu-aarch64-static -cpu cortex-a72 \
        -L "$root" -E "LD_LIBRARY_PATH=$ARM_LIBRARIES/blas:$ARM_LIBRARIES/lapack" \
        "$root/usr/bin/python3.13" -s "$root/wheels/bin/foveal" demo --output "$SCRATCH/demo.png"
}

if [ "$1" = --inside ]; then
    "inside_$2"
    exit
fi

BIN=$1
shift
SCRATCH=$(mktemp -d)
export SCRATCH
trap 'rm -rf "$SCRATCH"' EXIT
mkdir -p "$SCRATCH/boot/firmware" "$SCRATCH/clone"
touch "$SCRATCH/boot/firmware/config.txt" "$SCRATCH/boot/firmware/cmdline.txt"
cp "$HERE/imager-user-data" "$SCRATCH/boot/firmware/user-data"
"$BIN/foveal" flash "$SCRATCH/boot/firmware" >/dev/null
chmod -R a+rX "$SCRATCH/boot"
(cd "$HERE/../../.." && git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$SCRATCH/clone")
for part; do
    echo "== $part"
    if [ "$part" = arm ]; then on_arm; else in_clean_root "$part"; fi
done
echo "All passed."
