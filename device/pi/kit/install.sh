#!/bin/sh
# Installs Foveal as a service on 64-bit Raspberry Pi OS: see docs/raspberry-pi.md.
# It runs from a clone, or from the folder that `foveal flash` wrote, which also holds a wheel and a token.
set -eu
umask 022

KIT=$(dirname "$(readlink -f "$0")")
PROGRAMS=/opt/foveal
CONFIG=/etc/foveal
UNITS=/etc/systemd/system
WAITING_KIT=/var/lib/foveal-setup
USAGE="Usage: sudo sh install.sh [--on-screen | --uninstall]"

# foveal-setup.service tries again after any failure but this one.
refuse() {
    echo "Error: $1" >&2
    exit 78
}

# In a chroot, units can be enabled but nothing can be started.
if_booted() {
    if [ -d /run/systemd/system ]; then systemctl "$@"; fi
}

# The second argument, if any, is a file of the kit to put at its end.
add_unit() {
    cat "$KIT/$1.service" ${2:+"$KIT/$2"} | write_whole "$UNITS/$1.service" root 644
    systemctl --quiet enable "$1.service"
    if_booted daemon-reload
}

remove_unit() {
    if [ -e "$UNITS/$1.service" ]; then
        systemctl --quiet disable "$1.service"
        rm "$UNITS/$1.service"
    fi
}

add_user() {
    id "$1" >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin "$1"
}

# A power cut leaves the old file or the new one. The arguments are the path, its group and its mode.
write_whole() {
    (umask 077 && cat >"$1.part")
    chgrp "$2" "$1.part"
    chmod "$3" "$1.part"
    sync "$1.part"
    mv "$1.part" "$1"
}

check_system() {
    case $(dpkg --print-architecture 2>/dev/null) in
    arm64 | amd64) ;;
    *) refuse "Foveal needs 64-bit Raspberry Pi OS or Debian." ;;
    esac
    if grep -Eq '^VERSION_ID="(9|10|11)"' /etc/os-release; then
        refuse "Foveal needs Bookworm or Trixie: this system's Python is too old."
    fi
    [ -f "$(own_wheel)" ] || [ -f "$KIT/../../../pyproject.toml" ] ||
        refuse "$KIT holds no wheel of Foveal and is not in a clone. Run \`foveal flash\` again."
}

own_wheel() {
    find "$KIT" -maxdepth 1 -name 'foveal-*.whl' | head -n 1
}

install_system_packages() {
    set -- python3-venv python3-numpy ca-certificates
    # Only Raspberry Pi OS has picamera2. Plain Debian can still use a USB camera.
    if [ -e /etc/rpi-issue ]; then set -- "$@" python3-picamera2; fi
    # Bookworm's cage does not start without Xwayland, and does not ask for it.
    if $on_screen; then set -- "$@" cage xwayland chromium fonts-dejavu-core libpam-systemd; fi
    export DEBIAN_FRONTEND=noninteractive
    # A power cut may have interrupted the last try.
    dpkg --configure -a
    apt-get update -qq || echo "Going on with the package lists as they are." >&2
    apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

# Each install gets a new environment, which replaces the old one only once it works.
install_environment() {
    mkdir -p "$PROGRAMS"
    environment=$(mktemp -d "$PROGRAMS/env-XXXXXX")
    trap 'rm -rf "$environment"' EXIT
    chmod 755 "$environment"
    /usr/bin/python3 -m venv --system-site-packages "$environment"

    package=$(own_wheel)
    if [ -z "$package" ]; then
        # pip builds in place, and would leave root's files in the clone.
        package=$environment/source
        mkdir "$package"
        tar -C "$KIT/../../.." --exclude='./.*' --exclude=./build -cf - . | tar -C "$package" -xf -
    fi
    # picamera2's compiled parts work only with the NumPy that they were built for.
    numpy=$(/usr/bin/python3 -I -c 'import numpy; print(numpy.__version__)')
    "$environment/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --only-binary=:all: \
        "numpy==$numpy" "$package"
    rm -rf "$environment/source"
    "$environment/bin/python" -I -c 'import foveal.device.daemon.service; foveal.device.Tracker((300, 200))'

    sync -f "$environment"
    trap - EXIT
    ln -sfn "$environment" "$PROGRAMS/current"
    ln -sf "$PROGRAMS/current/bin/foveal" /usr/local/bin/foveal
    ln -sf "$environment"/lib/python3*/site-packages/foveal/device/pi/kit/install.sh "$PROGRAMS/install.sh"
    find "$PROGRAMS" -maxdepth 1 -name 'env-*' ! -path "$environment" -exec rm -rf {} +
}

configure() {
    mkdir -p "$CONFIG"
    [ -e "$CONFIG/settings.toml" ] || write_whole "$CONFIG/settings.toml" root 644 <"$KIT/settings.toml"
    if [ -s "$KIT/screen-mm" ]; then
        others=$(sed '/^screen[_-]mm *=/d' "$CONFIG/settings.toml")
        printf 'screen_mm = "%s"\n%s\n' "$(tr -cd '0-9.x' <"$KIT/screen-mm")" "$others" |
            write_whole "$CONFIG/settings.toml" root 644
    fi
    if [ -s "$KIT/token" ]; then
        token=$(tr -cd 'A-Za-z0-9_-' <"$KIT/token")
    elif [ -s "$CONFIG/token.env" ]; then
        token=$(sed -n 's/^FOVEAL_TOKEN=//p' "$CONFIG/token.env")
    else
        token=$(/usr/bin/python3 -I -c 'import secrets; print(secrets.token_hex(16))')
    fi
    echo "FOVEAL_TOKEN=$token" | write_whole "$CONFIG/token.env" root 600
    # Every user of the Pi can read the boot partition.
    rm -f "$KIT/token"
    port=$("$PROGRAMS/current/bin/python" -I -c "from pathlib import Path
from foveal.device.daemon.settings import load_settings
print(load_settings(Path('$CONFIG/settings.toml'), {}).port)")
}

install_screen() {
    add_user foveal-screen
    # On the browser's command line, every user could read the token.
    echo "<meta http-equiv=\"refresh\" content=\"0; url=http://127.0.0.1:$port/?token=$token\">" |
        write_whole "$CONFIG/screen.html" foveal-screen 640
    add_unit foveal-screen
}

# A card says whether there is to be a mouse. An upgrade from a clone leaves that as it is.
wants_mouse() {
    [ -e "$KIT/usb-mouse" ] || { [ -z "$(own_wheel)" ] && [ -e "$UNITS/foveal-mouse.service" ]; }
}

install_mouse() {
    add_user foveal-mouse
    add_unit foveal-gadget
    add_unit foveal-mouse sandbox.conf
    if_booted restart --no-block foveal-gadget.service foveal-mouse.service
}

stop_and_remove() {
    for unit; do
        if_booted stop "$unit.service" 2>/dev/null || true
        remove_unit "$unit"
    done
    if_booted daemon-reload
}

install_all() {
    check_system
    if [ -e "$KIT/on-screen" ] || [ -e "$UNITS/foveal-screen.service" ]; then on_screen=true; fi
    install_system_packages
    install_environment
    add_user foveal
    configure
    add_unit foveal sandbox.conf
    if $on_screen; then install_screen; fi
    if_booted restart foveal.service
    if $on_screen; then if_booted restart --no-block foveal-screen.service; fi
    if wants_mouse; then install_mouse; else stop_and_remove foveal-mouse foveal-gadget; fi
    sync -f "$UNITS"
    remove_unit foveal-setup
    rm -rf "$WAITING_KIT"
    # The token is for a person at a terminal, not for a log.
    [ -t 1 ] || token="TOKEN, with the token from $CONFIG/token.env"
    echo "Foveal is installed. Open http://$(uname -n | cut -d. -f1).local:$port/?token=$token"
}

# cloud-init runs this only once, perhaps with no network. So the work is left to a service that tries again.
schedule_install() {
    install -d -m 700 "$WAITING_KIT"
    cp "$KIT"/* "$WAITING_KIT/"
    add_unit foveal-setup
    sync -f "$WAITING_KIT"
    rm -f "$KIT/token"
    if_booted start --no-block foveal-setup.service
}

uninstall() {
    stop_and_remove foveal-setup foveal-screen foveal-mouse foveal-gadget foveal
    if [ "$(readlink /usr/local/bin/foveal)" = "$PROGRAMS/current/bin/foveal" ]; then rm /usr/local/bin/foveal; fi
    rm -rf "$PROGRAMS" "$WAITING_KIT" "$CONFIG/token.env" "$CONFIG/screen.html"
    echo "Foveal is removed. Profiles and recordings stay in /var/lib/foveal, and settings in $CONFIG."
}

on_screen=false
case "$*" in
"") action=install_all ;;
--on-screen) action=install_all on_screen=true ;;
--first-boot) action=schedule_install ;;
--uninstall) action=uninstall ;;
-h | --help) echo "$USAGE" && exit ;;
*) refuse "There is no option '$*'. $USAGE" ;;
esac
[ "$(id -u)" = 0 ] || refuse "This needs root. $USAGE"
$action
