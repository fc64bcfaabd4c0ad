"""The agent's tools. They read and write the shop's records in the trial's workspace; tools.json describes them."""

import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class Refused(Exception):
    """Goes back to the model as the tool's error."""


def get_order(workdir: Path, order_id: str) -> Record:
    orders = _read(workdir, "orders")
    if order_id not in orders:
        raise Refused(f"There is no order {order_id}")
    return dict(orders[order_id])


def track_parcel(workdir: Path, order_id: str) -> Record:
    get_order(workdir, order_id)
    parcels = _read(workdir, "parcels")
    if order_id not in parcels:
        raise Refused(f"Order {order_id} has no parcel on its way")
    return dict(parcels[order_id])


def create_refund(workdir: Path, order_id: str, reason: str) -> Record:
    order = get_order(workdir, order_id)
    if any(refund["order_id"] == order_id for refund in _read(workdir, "refunds")):
        raise Refused(f"Order {order_id} has already been refunded")
    _append(workdir, "refunds", {"order_id": order_id, "usd": order["usd"], "reason": reason})
    return {"refunded": f"${order['usd']:.2f}"}


def reship(workdir: Path, order_id: str) -> Record:
    item = get_order(workdir, order_id)["item"]
    _append(workdir, "shipments", {"order_id": order_id, "item": item})
    return {"sent": item, "arrives": "Friday"}


def cancel_order(workdir: Path, order_id: str) -> Record:
    if get_order(workdir, order_id)["status"] != "processing":
        raise Refused(f"Order {order_id} has already shipped")
    orders = _read(workdir, "orders")
    orders[order_id]["status"] = "cancelled"
    _write(workdir, "orders", orders)
    return {"status": "cancelled"}


def store_hours(workdir: Path, town: str) -> Record:
    stores = _read(workdir, "stores")
    if town.title() not in stores:
        raise Refused(f"There is no shop in {town}, only in {' and '.join(stores)}")
    return dict(stores[town.title()])


def escalate(workdir: Path, reason: str) -> Record:
    return {"ticket": f"T-{_append(workdir, 'tickets', {'reason': reason})}"}


def _read(workdir: Path, table: str) -> Any:
    return json.loads((workdir / f"{table}.json").read_text(encoding="utf-8"))


def _write(workdir: Path, table: str, records: Any) -> None:
    (workdir / f"{table}.json").write_text(json.dumps(records, indent=2) + "\n", encoding="utf-8")


def _append(workdir: Path, table: str, record: Record) -> int:
    records = [*_read(workdir, table), record]
    _write(workdir, table, records)
    return len(records)
