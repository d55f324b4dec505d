"""Photographs the overlay: python tests/support/make_pointer_picture.py docs/images/pointer.png"""

import os
import subprocess
import sys
import time

import cv2
import desktops
import numpy as np
from scripted_daemon import POINTER_COMMAND, scripted_daemon
from scripted_user import TAB, tile

EDITOR = """
from PySide6.QtWidgets import *
application = QApplication([])
application.setStyleSheet("* { font-size: 19px } QTextEdit { font-size: 26px; padding: 40px }")
window = QMainWindow()
bar = window.addToolBar("")
for name in "New Open Save Print Undo Redo Cut Copy Paste Find Send".split():
    bar.addAction(name)
window.setCentralWidget(QTextEdit("<p>Thank you for the plums. They were ripe by Sunday.<p>Come and "))
window.setGeometry(0, 0, 1280, 720)
window.show()
print(flush=True)
application.exec()
"""


def photograph(mode, script):
    with scripted_daemon() as daemon:
        command = [*POINTER_COMMAND, "--join", "--port", str(daemon.port), "--mode", mode]
        with desktops.running(command, stdout=subprocess.PIPE) as pointer:
            pointer.stdout.readline()
            for _ in script(daemon.user):
                time.sleep(2)
                yield cv2.copyMakeBorder(
                    desktops.screenshot(), 6, 6, 6, 6, cv2.BORDER_CONSTANT, value=[140] * 3
                )


def by_head(user):
    user.point_at(118 + 36j, 0.3)
    yield
    user.look(TAB - 20)  # A look away from a ring takes longer to move the pointer.
    user.point_at(TAB)
    user.look(tile(5), 0.7)
    yield
    user.wait(0.65)
    for number in (4, 2, 4, 0, 4):
        user.look(tile(number), 1.35)
    user.wait(0.2)
    user.look(tile(0), 0.6)
    yield


def by_zoom(user):
    user.look(TAB, 1.5)
    user.look(tile(0), 1.35)
    user.look(110 + 14j, 1.5)
    user.look(196 + 78j, 0.9)
    yield


if __name__ == "__main__":
    with desktops.x11() as (environment, _):
        os.environ.update(environment)
        with desktops.running([sys.executable, "-c", EDITOR], stdout=subprocess.PIPE) as editor:
            editor.stdout.readline()
            ring, panel, keys, zoom = *photograph("gaze-head", by_head), *photograph("zoom", by_zoom)
    sheet = np.vstack([np.hstack([ring, zoom]), np.hstack([panel, keys])])
    cv2.imwrite(sys.argv[1], cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
