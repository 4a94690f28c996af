"""The shipped configuration in a real Prometheus, which scrapes a real server."""

import json
import math
import re
import shutil
import subprocess

import pytest
import yaml

from tests.deploy.programs import DEPLOY, find, free_port, running
from tests.server import wait_until

DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
}
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
GRAFANA_VARIABLES = {"$instance": ".*", "$__rate_interval": "10m", "$__range": "1h"}


def send_traffic(server, number):
    for text in (
        f"We walked for {number} hours.",
        "Thank you.",
        "Nous avons visité un très beau château hier.",
    ):
        server.client.post("/translate", json={"text": text, "target": "vi"}).raise_for_status()
    assert server.client.post("/translate", json={"text": [""] * 5001, "target": "vi"}).status_code == 413


@pytest.fixture(scope="module")
def prometheus(server, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    configuration = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    configuration["global"] = {"scrape_interval": "2s", "evaluation_interval": "500ms"}
    [job] = configuration["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [
        {"targets": [f"127.0.0.1:{server.port}"], "labels": {"namespace": "n", "pod": "p"}}
    ]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    command = [
        find("prometheus"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with running(command, port, folder / "log") as client:
        wait_until(lambda: client.get("/-/ready").is_success, "Prometheus")
        for number in (1, 2):  # a rate needs a series to grow between two scrapes
            send_traffic(server, number)
            refusals = server.metric("refusals_total", reason="too_large")
            scraped = f'phraseattn_refusals_total{{reason="too_large"}} == {refusals}'
            wait_until(lambda scraped=scraped: evaluate(client, scraped), "a scrape")
        yield client


def evaluate(prometheus, query):
    for name, value in GRAFANA_VARIABLES.items():
        query = query.replace(name, value)
    reply = prometheus.get("/api/v1/query", params={"query": query}).json()
    assert reply["status"] == "success", reply
    return [float(series["value"][1]) for series in reply["data"]["result"]]


@pytest.mark.parametrize("panel", QUERIES)
def test_every_query_of_the_dashboard_has_data(prometheus, panel):
    values = [value for value in evaluate(prometheus, QUERIES[panel]) if not math.isnan(value)]  # idle routes
    assert bool(values) == ("gpu_memory" not in QUERIES[panel])
    assert all(math.isfinite(value) and value >= 0 for value in values)
    if "rate(" in QUERIES[panel]:
        assert max(values) > 0


def test_the_dashboard_and_the_alerts_name_only_metrics_that_the_server_declares(server):
    declared = set(re.findall(r"^# TYPE (\S+)", server.client.get("/metrics").text, re.M))
    queries = [*QUERIES.values(), *(rule["expr"] for rule in RULES), json.dumps(DASHBOARD["templating"])]
    named = {
        name.removesuffix("_bucket") for name in re.findall(r"(?:phraseattn|process)_\w+", " ".join(queries))
    }
    assert "phraseattn_gpu_memory_bytes" in named
    assert named <= declared


def test_a_healthy_server_raises_no_alert(prometheus):
    def quiet():
        [group] = prometheus.get("/api/v1/rules").json()["data"]["groups"]
        return [(rule["health"], rule["state"]) for rule in group["rules"]] == [("ok", "inactive")] * len(
            RULES
        )

    wait_until(quiet, "every rule to be evaluated and silent")


def test_the_autoscalers_metric_has_a_value(prometheus):
    [rule] = yaml.safe_load((DEPLOY / "kubernetes/adapter-values.yaml").read_text())["rules"]["custom"]
    autoscaler = yaml.safe_load((DEPLOY / "kubernetes/autoscaler.yaml").read_text())
    assert autoscaler["spec"]["metrics"][0]["pods"]["metric"]["name"] == rule["name"]["as"]
    assert evaluate(prometheus, rule["seriesQuery"])
    query = rule["metricsQuery"].replace("<<.GroupBy>>", "pod")
    [fill] = evaluate(prometheus, query.replace("<<.LabelMatchers>>", 'namespace="n", pod=~"p"'))
    assert 0 <= fill <= 1


def promtool(*arguments, **options):
    result = subprocess.run([find("promtool"), *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_metrics_follow_the_conventions(prometheus, server):
    promtool("check", "metrics", input=server.client.get("/metrics").text)


def test_each_alert_fires_when_it_should():
    promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    promtool("test", "rules", DEPLOY / "prometheus/alerts_test.yml")
    tests = yaml.safe_load((DEPLOY / "prometheus/alerts_test.yml").read_text())["tests"]
    fired = {
        case["alertname"] for test in tests for case in test.get("alert_rule_test", []) if case["exp_alerts"]
    }
    assert fired == {rule["alert"] for rule in RULES}
