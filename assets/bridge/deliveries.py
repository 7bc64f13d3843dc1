"""Hands a text to Hermes's delivery queue. The gateway sends it, so nothing here touches the network."""

from __future__ import annotations

from .hermes import Json, require, unchanged


def resend(request: Json) -> None:
    enqueue = require("cron.delivery_queue", "enqueue")
    job = unchanged(request["id"], {})
    for send in request["sends"]:
        address = {"deliver": "origin", "origin": send["origin"]} if "origin" in send else {"deliver": send["deliver"]}
        enqueue(send["queue_id"], {**job, **address}, request["text"])
