"""Opening a page in a real browser, without a network.

It is Chromium if that is on the PATH. Otherwise, or with PMMBRIDGE_BROWSER=firefox, it is a
Firefox from conda-forge, installed on first use beside the pinned R.
"""

import hashlib
import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import platformdirs

import pmmbridge

# conda-forge's Firefox expects these from the system, and a bare Linux has none of them.
LINUX_LIBRARIES = ["gtk3", "alsa-lib", "dbus", "xorg-libx11", "fonts-conda-forge"]
FIREFOX_SETTINGS = {
    "browser.dom.window.dump.enabled": True,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
# The report allows no script, so one runs in a page around it, with a frame for each width.
HARNESS = """<!doctype html><meta charset="utf-8">{frames}<pre></pre><script>
onload = () => {{
  const found = [...document.querySelectorAll("iframe")].map(f => ({measure})(f.contentDocument));
  const line = "FOUND" + ":" + encodeURIComponent(JSON.stringify(found)) + ";\\n";
  document.querySelector("pre").textContent = line;
  if (window.dump) dump(line);
}}</script>"""


def measure(page, function, widths, folder):
    """What a JavaScript function of the document returns, at each width in pixels."""
    source = html.escape(page.read_text("utf-8"))
    frames = "".join(f'<iframe width={w} height=800 srcdoc="{source}"></iframe>' for w in widths)
    harness = folder / "harness.html"
    harness.write_text(HARNESS.format(frames=frames, measure=function), "utf-8")
    profile = folder / "profile"
    profile.mkdir()
    chromium = os.environ.get("PMMBRIDGE_BROWSER") != "firefox" and shutil.which("chromium")
    command, variables = _chromium(chromium, profile) if chromium else _firefox(profile)
    done = subprocess.run(
        [*command, harness.as_uri()],
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=180,
    )
    found = re.search(r"FOUND:(\S+);", done.stdout)
    assert found, f"{command[0]} measured nothing: {done.stderr[-2000:]}"
    return json.loads(unquote(found[1]))


def _chromium(program, profile):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    return [program, *flags, *offline, f"--user-data-dir={profile}", "--dump-dom"], {}


def _firefox(profile):
    specs = ["firefox", *(LINUX_LIBRARIES if sys.platform == "linux" else [])]
    digest = hashlib.sha256(" ".join(specs).encode()).hexdigest()[:10]
    prefix = platformdirs.user_cache_path("pmmbridge") / f"firefox-{digest}"
    builder = Path(pmmbridge.__file__).with_name("r") / "build.py"
    notice = f"Installing Firefox from conda-forge into {prefix}, once."
    subprocess.run([sys.executable, builder, prefix / "finished", notice, *specs], check=True)

    settings = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in FIREFOX_SETTINGS.items())
    (profile / "user.js").write_text("".join(settings))
    flags = ["--headless", "--offline", "--no-remote", "--profile", profile]
    libraries = os.pathsep.join(str(prefix / part) for part in ("bin/FirefoxApp", "lib"))
    return (
        [prefix / "bin" / "firefox", *flags, "--screenshot", profile / "page.png"],
        {"HOME": str(profile), "LD_LIBRARY_PATH": libraries},
    )
