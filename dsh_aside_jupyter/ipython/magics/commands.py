"""The magics themselves. Their docstrings are their help."""

from __future__ import annotations

from typing import TYPE_CHECKING

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from ...errors import DshError
from ...ui.flags import parse
from .. import runtime

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo

    from .runner import Runner


@magics_class
class DshMagics(Magics):
    _runner: Runner | None = None

    @no_var_expand
    @line_cell_magic
    def dsh(self, line: str, cell: str | None = None) -> None:
        """Show this notebook's main chat, or send it a message.

        Usage::

            %dsh                      show the chat
            %dsh [flags] <prompt>     send a turn and show it (%%dsh for a whole cell)

        The prompt is passed on exactly as typed, with recent cells, the last error and the
        names, types and shapes of variables. @name attaches a variable's values, and @In[12]
        a cell.

        Flags::

            --wait           block until the answer is complete
            --model NAME     use this model in this chat from now on
            --effort LEVEL   use this reasoning effort from now on
            --no-context     attach nothing from the notebook
            --context        show what would be attached, and send nothing
            --new            start a new chat for this notebook
            --resume CHAT    switch to the chat with this id or "title"
            --export FILE    save the chat and its asides as Markdown
        """
        self._run("dsh", line, cell)

    @no_var_expand
    @line_cell_magic
    def btw(self, line: str, cell: str | None = None) -> None:
        """Get one throwaway answer that knows the main chat and the notebook.

        Usage::

            %btw [flags] <question>   (%%btw for a whole cell)

        The main chat never sees it, and the Host stores nothing. It works while %dsh is still
        answering. Esc on the card destroys it. No tool runs, unless you give --tools.

        Flags::

            --tools          let it read and search the project and the notebook, as in
                             %btw --tools where is the retry limit set?
            --wait           block until the answer is complete
            --model NAME     use this model instead of the main chat's
            --effort LEVEL   use this reasoning effort
            --no-context     attach nothing from the notebook
        """
        self._run("btw", line, cell)

    @no_var_expand
    @line_cell_magic
    def side(self, line: str, cell: str | None = None) -> None:
        """Open a throwaway thread that knows the main chat and the notebook.

        Usage::

            %side [flags] [question]   (%%side for a whole cell)

        It may read and search, and cannot change anything. The main chat never sees it, and it
        is never saved. Closing it, or clearing or running its cell again, destroys it.

        Flags::

            --wait           block until the first answer is complete
            --model NAME     use this model instead of the main chat's
            --effort LEVEL   use this reasoning effort
            --no-context     keep the notebook out of the whole thread
        """
        self._run("side", line, cell)

    def before_cell(self, info: ExecutionInfo) -> None:
        if self._runner:
            self._runner.close_outputs(getattr(info, "cell_id", None))

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def _run(self, magic: str, line: str, cell: str | None) -> None:
        assert self.shell
        try:
            parsed = parse(magic, line, cell)
            if "--context" not in parsed:
                runtime.start_host_early()
            if not self._runner:
                from .runner import Runner

                self._runner = Runner(self.shell)
            self._runner.run(magic, parsed)
        except DshError as error:
            raise UsageError(str(error)) from None
