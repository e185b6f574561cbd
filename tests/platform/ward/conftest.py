import pytest

from tests.support import rows


@pytest.fixture
def graph(ward):
    """The module's ward, never yet scored."""
    rows(ward, "MATCH (n:Risk|Alert|Schedule|Lease|Scheduler|Run) WHERE coalesce(n.kind, '') <> 'load' DETACH DELETE n")
    rows(ward, "MATCH (d:Dataset) REMOVE d.model, d.shadow, d.promotions, d.alert_rates")
    return ward
