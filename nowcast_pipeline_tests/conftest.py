import socket

import pytest


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    """No test, and no process that one starts, reaches ECOS, a webhook or the developer's own home."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        patch.setenv("ECOS_BASE_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}/api")
        for name in ("ECOS_API_KEY", "NOWCAST_HOME", "NOWCAST_WEBHOOK_URL", "DAGSTER_HOME"):
            patch.delenv(name, raising=False)
        yield
