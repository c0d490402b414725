"""The reasons for which a stand-in refuses a request. Each provider words them in its own way."""


class Refusal(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status
        self.message = message


class Invalid(Refusal):
    """A request that breaks a rule, at the field that `path` names."""

    def __init__(self, problem, path=""):
        super().__init__(400, f"{path}: {problem}" if path else problem)
        self.problem = problem
        self.path = path


class UnknownField(Invalid):
    """A field that the provider does not have."""
