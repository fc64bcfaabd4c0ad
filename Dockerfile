FROM python:3.13.16-slim-trixie@sha256:70729b46c69b4f1e97c4822c1af3df53a1476cf5ddc6c087c0c10bc3a5678c2f

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends git \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
# Every step starts from a new container, so all is compiled now. The base image ships no bytecode.
RUN UV_COMPILE_BYTECODE=1 sh /src/host/install.sh "$(command -v python)" \
    && cp /src/entrypoint/isolate.pth "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')" \
    && python -m compileall -q -j 0 -x 'site-packages|/test/|idlelib|tkinter|turtle' \
        "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && rm -rf /src

# No shell: sh would drop inputs whose names hold a hyphen, and keep signals from Python.
# -P: a folder named `entrypoint` or `evalkit` in the workspace is never imported.
ENTRYPOINT ["python", "-P", "-m", "entrypoint"]
