kind: Command
name: ledger-check
description: Passes a refund only if the ledger shows that the money went out, once.
mode: check
command: [node, ledger-check.mjs]
