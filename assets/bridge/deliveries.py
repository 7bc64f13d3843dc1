"""Hands a text to Hermes's delivery queue. The gateway sends it, so nothing here touches the network."""

from __future__ import annotations

from .hermes import Json, require, unchanged


def resend(request: Json) -> None:
    enqueue = require("cron.delivery_queue", "enqueue")
    job = unchanged(request["id"], {})
    for send in request["sends"]:
        enqueue(send["queue_id"], {**job, "deliver": send["deliver"]}, request["text"])
