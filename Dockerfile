# CI runs the same pip install and the same `network install`, outside Docker.
FROM python:3.11-slim

RUN useradd --create-home fedledger && install -d -o fedledger -m 700 /data /board /viewer
COPY --chown=fedledger . /home/fedledger/source
USER fedledger
WORKDIR /home/fedledger/source
ENV PATH=/home/fedledger/venv/bin:$PATH
RUN python -m venv /home/fedledger/venv && pip install --no-cache-dir --constraint constraints.txt .
RUN fedledger network install

ENV FEDLEDGER_HOME=/data
CMD ["fedledger", "--help"]
