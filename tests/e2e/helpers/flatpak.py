"""A studio's client as a Flatpak application, with the machine's /usr as its runtime."""
import json
import subprocess

from . import wait_until
from .studio import HOME, Client

APP, RUNTIME = "org.example.Client", "org.example.Platform"
BUS = f"unix:path={HOME}/bus"
# Bubblewrap refuses to start with a capability, and Flatpak asks the bus about parental controls.
AS_DESKTOP_USER = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all", "env",
                   f"HOME={HOME}/user", f"DBUS_SYSTEM_BUS_ADDRESS={BUS}"]
INSTALL = f"""
mkdir -p ~/runtime/usr ~/runtime/files ~/app/export ~/app/files/bin
cd
cp {HOME}/client app/files/bin
echo '[Runtime]\nname={RUNTIME}' >runtime/metadata
echo "[Application]\nname={APP}\nruntime={RUNTIME}/$(flatpak --default-arch)/master" >app/metadata
flatpak build-export --runtime repo runtime
flatpak build-export repo app
dbus-daemon --session --fork --address={BUS} >/dev/null 2>&1
flatpak install --user --noninteractive ~/repo {RUNTIME} {APP}
"""
ALL_PERMISSIONS = "0710"


def waiting_client(studio):
    return next((entry["id"] for entry in json.loads(studio.run("pw-dump"))
                 if (entry.get("info") or {}).get("props", {}).get("pipewire.access") == "flatpak"),
                None)


def add_flatpak_client(studio, name, work_us=300):
    studio.run(*AS_DESKTOP_USER, "sh", "-ec", INSTALL)
    process = studio.spawn(
        *AS_DESKTOP_USER, "flatpak", "run", "--usr-path=/usr", "--filesystem=xdg-run/pipewire-0",
        f"--env=PIPEWIRE_RUNTIME_DIR={HOME}", "--command=pw-jack", APP, "/app/bin/client", name,
        str(work_us), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    # On a desktop, the session manager lets it in.
    client = wait_until(lambda: waiting_client(studio), "PipeWire to know it as a Flatpak")
    studio.run("pw-cli", "--", "permissions", str(client), "-1", ALL_PERMISSIONS)
    return Client(process, name)
