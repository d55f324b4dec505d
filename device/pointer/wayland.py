"""A connection to a Wayland compositor, and the protocols of wlroots that pywayland does not ship."""

from typing import Any

from pywayland.client.display import Display
from pywayland.protocol_core.argument import Argument
from pywayland.protocol_core.interface import Interface
from pywayland.protocol_core.proxy import Proxy
from pywayland.scanner.argument import ArgumentType

from ...common.errors import FovealError

_TYPES = {
    "i": ArgumentType.Int,
    "u": ArgumentType.Uint,
    "f": ArgumentType.Fixed,
    "s": ArgumentType.String,
    "o": ArgumentType.Object,
    "n": ArgumentType.NewId,
    "h": ArgumentType.FileDescriptor,
}


def _interface(name: str, requests: dict[str, str], events: dict[str, str], makes: Any = None) -> Any:
    """Version 1 of an interface, from libwayland's signatures of its first messages, in their order."""
    interface: Any = type(name, (Interface,), {"name": name, "version": 1})

    def argument(letter: str) -> Argument:
        return Argument(_TYPES[letter], interface=makes if letter == "n" else None)

    def method(opcode: int, message: str, signature: str) -> Any:
        def send(proxy: Any, *values: Any) -> Any:
            if "n" in signature:
                return proxy._marshal_constructor(opcode, makes, *values)
            return proxy._marshal(opcode, *values)

        send.__name__ = message
        return send

    methods = {}
    for declare, messages in ((interface.event, events), (interface.request, requests)):
        methods = {
            message: declare(*(map(argument, signature)))(method(opcode, message, signature))
            for opcode, (message, signature) in enumerate(messages.items())
        }
    interface.proxy_class = type(f"{name}_proxy", (Proxy,), {"interface": interface, **methods})
    interface._gen_c()
    return interface


_POINTER = _interface(
    "zwlr_virtual_pointer_v1",
    {"motion": "uff", "motion_absolute": "uuuuu", "button": "uuu", "axis": "uuf", "frame": ""}
    | {"axis_source": "u", "axis_stop": "uu", "axis_discrete": "uufi"},
    {},
)
POINTER_MANAGER = _interface("zwlr_virtual_pointer_manager_v1", {"create_pointer": "on"}, {}, _POINTER)
_KEYBOARD = _interface("zwp_virtual_keyboard_v1", {"keymap": "uhu", "key": "uuu", "modifiers": "uuuu"}, {})
KEYBOARD_MANAGER = _interface("zwp_virtual_keyboard_manager_v1", {"create_keyboard": "on"}, {}, _KEYBOARD)
_LAYER_SURFACE = _interface(
    "zwlr_layer_surface_v1",
    {"set_size": "uu", "set_anchor": "u", "set_exclusive_zone": "i", "set_margin": "iiii"}
    | {"set_keyboard_interactivity": "u", "get_popup": "o", "ack_configure": "u"},
    {"configure": "uuu", "closed": ""},
)
LAYER_SHELL = _interface("zwlr_layer_shell_v1", {"get_layer_surface": "noous"}, {}, _LAYER_SURFACE)


class Compositor:
    """Close it before Python ends: libwayland's objects must not outlive their connection.

    Attributes:
        changed: Whether a screen has come or gone since connecting.
    """

    def __init__(self) -> None:
        self._display = Display()
        try:
            self._display.connect()
        except ValueError as error:
            raise FovealError("No Wayland compositor answers at WAYLAND_DISPLAY.") from error
        self._offered: dict[int, str] = {}
        self._registry: Any = self._display.get_registry()
        self._registry.dispatcher["global"] = lambda _, number, name, __: self._offered.update({number: name})
        self._registry.dispatcher["global_remove"] = lambda _, number: self._offered.pop(number, None)
        self.sync()
        self._outputs = self._numbers("wl_output")

    @property
    def changed(self) -> bool:
        return self._outputs != self._numbers("wl_output")

    def offers(self, *interfaces: Any) -> bool:
        return all(self._numbers(interface.name) for interface in interfaces)

    def bind(self, interface: Any, version: int = 1) -> list[Any]:
        """Each one that is offered."""
        return [self._registry.bind(number, interface, version) for number in self._numbers(interface.name)]

    def sync(self) -> None:
        """Send what is waiting, and handle the answers."""
        if self._display.roundtrip() < 0:
            raise FovealError("The connection to the Wayland compositor has closed.")

    def close(self) -> None:
        self._display.disconnect()

    def _numbers(self, name: str) -> list[int]:
        return [number for number, offered in self._offered.items() if offered == name]
