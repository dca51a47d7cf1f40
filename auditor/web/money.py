"""Who paid in, earned, lost and took out what, and what the contracts still hold."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from fedledger.auditor.web.figures import Link, Sheet
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.contracts.bindings import TokenBinding
from fedledger.contracts.governance import Ledger
from fedledger.contracts.money import currency_of
from fedledger.protocol.accounts import Account, accounts
from fedledger.protocol.task import Address
from fedledger.runtime.view import seats_of

_COLUMNS = {
    "paid in": "paid_in",
    "earned": "earned",
    "paid to others": "spent",
    "slashed": "slashed",
    "pay withdrawn": "pay_withdrawn",
    "returned": "returned",
    "still held": "held",
}


def of_task(task: TaskRecords) -> Sheet:
    books, symbol = _books(task), task.view.currency.symbol
    rows = [
        [task.records.who(account), role.words, *_amounts(task, [books[account]])]
        for account, (role, _) in seats_of(task.view.summary).items()
    ]
    total = ["all", None, *_amounts(task, list(books.values()))]
    return Sheet("money", ["party", "role", *(f"{name}, {symbol}" for name in _COLUMNS)], [*rows, total])


def of_participant(tasks: Sequence[TaskRecords], account: Address) -> Sheet:
    rows = [
        [
            Link(task.id, f"/task/{task.id}", f"Task {task.id}"),
            task.view.progress.phase.words,
            member.role.words,
            "expelled" if member.expelled else member.standing.words,
            task.view.currency.symbol,
            *_amounts(task, [_books(task)[account]]),
        ]
        for task in tasks
        for member in [task.view.member(account)]
    ]
    return Sheet("tasks", ["task", "phase", "role", "standing", "unit", *_COLUMNS], rows)


def of_consortium(records: Records, tasks: Sequence[TaskRecords]) -> Sheet:
    ledgers, known = records.connection.ledgers, records.connection.consortium
    rows = list(_totals(records, ledgers.current, known.deployed_block, tasks, ""))
    if ledgers.earlier and known.earlier:
        rows += _totals(records, ledgers.earlier, known.earlier.deployed_block, tasks, ", before the upgrade")
    return Sheet("totals", ["what", "amount", "unit", "at"], rows)


def _totals(
    records: Records, ledger: Ledger, first_block: int, tasks: Sequence[TaskRecords], remark: str
) -> Iterator[list[object]]:
    chain, currency = ledger.chain, currency_of(ledger)
    books = [book for task in tasks if task.view.ledger.version == ledger.version for book in _books(task).values()]
    payments = records.history_of(ledger.tasks, first_block, "TreasuryPaid").events
    held, sent = sum(book.held for book in books), sum(event.args["amount"] for event in payments)
    unsent = sum(book.slashed for book in books) - sent
    keeper = ledger.tasks.vault() if ledger.version > 1 else ledger.tasks.address
    balance = TokenBinding(chain, currency.token).balance_of(keeper) if currency.token else chain.balance(keeper)
    for what, amount, address in (
        ("Still held for the members of all tasks", held, None),
        ("Slashed, and not yet sent to the treasury", unsent, None),
        ("Together, by the tasks' records", held + unsent, None),
        ("The contract's balance on the chain", balance, keeper),
        ("Sent to the treasury so far", sent, ledger.consortium.treasury()),
    ):
        yield [what + remark, currency.whole(amount), currency.symbol, address]


def _books(task: TaskRecords) -> dict[Address, Account]:
    return accounts(task.view.history, task.view.summary)


def _amounts(task: TaskRecords, books: Sequence[Account]) -> list[Decimal]:
    return [task.view.currency.whole(sum(getattr(book, field) for book in books)) for field in _COLUMNS.values()]
