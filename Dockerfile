# CI runs the same install script and the same `network install`, outside Docker.
FROM python:3.14-slim

RUN useradd --create-home fedledger && install -d -o fedledger -m 700 /data /board /viewer
COPY --chown=fedledger . /home/fedledger/source
USER fedledger
WORKDIR /home/fedledger/source
ENV PATH=/home/fedledger/venv/bin:$PATH
RUN UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 tools/install.sh /home/fedledger/venv .
RUN fedledger network install

ENV FEDLEDGER_HOME=/data
CMD ["fedledger", "--help"]
