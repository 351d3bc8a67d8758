# One image for the worker, beat, Flower and the dashboard. Add the tools that your projects' checks need.
FROM node:20-bookworm-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client procps python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*

# The versions that the contract tests run.
RUN npm install --global --no-audit --no-fund \
        @anthropic-ai/claude-code@2.1.358 \
        @google/gemini-cli@0.72.0 \
        @openai/codex@0.177.3 \
        @fission-ai/openspec@1.13.2 \
    && npm cache clean --force

# The virtual environment stays off PATH: agents and checks must not find our packages.
COPY . /usr/src/superloop
RUN python3 -m venv /opt/superloop \
    && /opt/superloop/bin/pip install --no-cache-dir -c /usr/src/superloop/constraints.txt /usr/src/superloop \
    && ln -s /opt/superloop/bin/superloop /usr/local/bin/superloop

RUN useradd --uid 10001 --create-home superloop \
    && install -d -o superloop -g superloop -m 0700 /var/lib/superloop
USER superloop
WORKDIR /home/superloop
ENV SUPERLOOP_HOME=/var/lib/superloop LANG=C.UTF-8
CMD ["superloop", "worker"]
