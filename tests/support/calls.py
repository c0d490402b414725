"""Having the scripted model call tools, and seeing what came of it."""

from dsh_aside_jupyter.testing import ToolCall


def read(path, **more):
    return ToolCall("read", {"file_path": str(path), **more})


def write(path, content="x"):
    return ToolCall("write", {"file_path": str(path), "content": content})


def edit(path, old, new):
    return ToolCall("edit", {"file_path": str(path), "old_string": old, "new_string": new})


def grep(pattern, path=".", **more):
    return ToolCall("grep", {"pattern": pattern, "path": str(path), **more})


def bash(command, **more):
    return ToolCall("bash", {"command": command, "description": "Do it", **more})


def run(conversation, model, *calls, **options):
    """The rows of the calls, which the model makes in one reply."""
    model.reply(*calls)
    return conversation.ask("Do it", **options).result(60).messages[0].parts


def states(rows):
    return [row.state for row in rows]
