"""An agent that counts in a task file, without a lock, until a file named `stop` appears.

It prints how far it has counted. Whatever the file lacks of that, the bot has overwritten.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

FILE = Path("task-progress.json")


def counted(text):
    document = json.loads(text)
    return json.dumps(document | {"count": document["count"] + 1})


def jq():
    subprocess.run(f"jq '.count += 1' {FILE} > {FILE}.tmp && mv {FILE}.tmp {FILE}", shell=True)


def rename():
    Path(f"{FILE}.tmp").write_text(counted(FILE.read_text()))
    os.replace(f"{FILE}.tmp", FILE)


def rewrite():
    FILE.write_text(counted(FILE.read_text()))


def hold_open():
    with FILE.open("r+") as file:
        text = counted(file.read())
        time.sleep(0.002)
        file.seek(0)
        file.write(text)
        file.truncate()


def stale_copy():
    text = counted(FILE.read_text())
    time.sleep(0.1)
    FILE.write_text(text)


if __name__ == "__main__":
    update, updates = globals()[sys.argv[1]], 0
    while not os.path.exists("stop"):
        update()
        updates += 1
        if updates == 1:
            print("under way", flush=True)
        time.sleep(random.choice([0, 0, 0.001, 0.01]))
    print(updates)
