# From the repository's root: docker build --tag glv-sweep --file deploy/docker/Dockerfile .
FROM python:3.11-slim

# Compiled code is kept for this processor, and runs on any later one. Use "generic" on Arm.
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/home/sweep/.numba

COPY . /source
# Some versions of Numba tell stale code by its file's time, which an image keeps
# only to the second.
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source \
    && find "$(python -P -c 'import sweep; print(sweep.__path__[0])')" -name '*.py' \
        -exec touch -t 202001010000 {} + \
    && useradd --uid 1000 --create-home sweep

USER 1000
WORKDIR /home/sweep
RUN sweep plan /source/deploy/docker/precompile.toml

CMD ["sweep", "--help"]
