SUPPORTED: list[str]
