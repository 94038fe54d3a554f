"""Tools over the sample folder: askdir ask data "Is T-101 open?" --tools examples/tools.py"""

import csv
from datetime import date
from decimal import Decimal
from pathlib import Path

from askdir.agent import tool

DATA = Path(__file__).resolve().parent.parent / "data"
refunded: list[str] = []


def read_rows(name: str) -> list[dict[str, str]]:
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def find_expenses(category: str | None, since: date | None, until: date | None) -> list[dict[str, str]]:
    # An error that names the choices lets the model try again; a total of 0 would pass for an answer.
    if category and category.lower() not in list_categories():
        raise ValueError(f"There is no category {category!r}. Choose from {', '.join(list_categories())}.")
    return [
        row
        for row in read_rows("expenses.csv")
        if (not category or row["category"] == category.lower())
        and (since or date.min) <= date.fromisoformat(row["date"]) <= (until or date.max)
    ]


@tool(read_only=True)
def ticket_status(ticket_id: str) -> str:
    """Look up the status of a support ticket.

    Args:
        ticket_id: The ticket's id, such as T-101.
    """
    for row in read_rows("tickets.csv"):
        if row["ticket_id"] == ticket_id.upper():
            return "Ticket {ticket_id} is {status}. Priority: {priority}. Subject: {subject}.".format(**row)
    raise ValueError(f"There is no ticket {ticket_id}.")


@tool(read_only=True)
def list_categories() -> list[str]:
    """List the expense categories."""
    return sorted({row["category"] for row in read_rows("expenses.csv")})


@tool(read_only=True)
def sum_expenses(category: str | None = None, since: date | None = None, until: date | None = None) -> str:
    """Add up how much was spent, in total or in one category.

    Args:
        category: Such as travel or hotel. Leave it out for all categories.
        since: The first day to count.
        until: The last day to count.
    """
    rows = find_expenses(category, since, until)
    return f"{sum(Decimal(row['amount_eur']) for row in rows):.2f} EUR in {len(rows)} expenses"


@tool(read_only=True)
def list_expenses(
    category: str | None = None, since: date | None = None, until: date | None = None
) -> list[dict[str, str]]:
    """List single expenses, each with its date, employee, vendor and amount.

    Args:
        category: Such as travel or hotel. Leave it out for all categories.
        since: The first day to list.
        until: The last day to list.
    """
    return find_expenses(category, since, until)


# Not marked read_only, so each call waits for the user's approval.
@tool
def refund_order(order_id: str) -> str:
    """Refund a customer's order.

    Args:
        order_id: The order's id, such as A-17.
    """
    refunded.append(order_id)
    return f"Order {order_id} was refunded."
