from fedledger.commands.options import group

app = group("Tamper-proof tables, and regression trained by a contract.")
