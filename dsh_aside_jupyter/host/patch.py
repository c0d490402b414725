"""The patches that make a stock DSH into our Host."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

PLUGIN = Path(__file__).parent.parent / "static" / "host.mjs"
ROW_ID = "dsh-aside-jupyter"

# These send the session log, the list of plugins or telemetry to DeepSeek.
_UPLOADS = """
    session-log-deepseek plugin-package-inventory-deepseek session-telemetry-otel
    otel command-feedback message-feedback
"""

# These serve DSH's own browser interface and the management of its plugins, which nobody
# opens on an embedded Host. Without them it starts sooner and takes less memory.
_BROWSER_ONLY = """
    account-controller client-hmr cordis-client-runner directory-picker harness-dev-context
    job-controller locale modules office-to-pdf open-in-app resources session-log-download
    session-stats session-turn-outline shortcuts terminal-controller workspace-changes
    workspace-controller workspace-files
    cordis-host-runner cordis-inspect-providers plugin-inventory plugin-manager preset-cordis
    ui-agent-preset ui-approval ui-attachment ui-brand-official ui-chat ui-commands
    ui-conversation ui-cordis ui-deepseek-model-label-1017 ui-deliverables ui-goal
    ui-input-trigger ui-jobs ui-layout ui-message-feedback ui-model-selection ui-open-in-app
    ui-permission ui-plan ui-plugin-manager ui-reference ui-renderer ui-schedule ui-secret-mask
    ui-session ui-settings ui-settings-account ui-settings-agent-loop ui-settings-general
    ui-settings-models ui-settings-plugin-inventory ui-settings-plugins ui-settings-session-log
    ui-settings-shell ui-settings-subagent ui-settings-web-search ui-shortcuts ui-sidebar
    ui-sidebar-documentpreview ui-sidebar-files ui-sidebar-right ui-sidebar-terminal ui-skill
    ui-subagent ui-theme ui-tool ui-trajectory ui-user-questions ui-workflow-run ui-workspace
"""


def mount_row(row_id: str = ROW_ID, **config: object) -> dict[str, Any]:
    config["python"] = sys.executable
    return {"insert": [{"id": row_id, "name": str(PLUGIN), "config": config}]}


def embedded_rows(idle_seconds: float) -> list[dict[str, Any]]:
    # With ROW_ID, in case this home's profile mounts the plugin too.
    unwanted = [*_UPLOADS.split(), *_BROWSER_ONLY.split(), ROW_ID]
    disabled = [{"id": row, "disabled": True} for row in unwanted]
    # The default tells the model that its user is looking at DSH's web page.
    surface = {"openBrowser": False, "printUrl": True, "surfaceContext": False}
    plugin = mount_row(f"{ROW_ID}-embedded", idleSeconds=idle_seconds)
    return [*disabled, {"id": "web-runtime", "config": surface}, plugin]
