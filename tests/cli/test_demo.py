def test_the_demo_recovers_answers_from_live_results_and_pays_once(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("REACH_STORE", str(tmp_path / "users-store"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = cli("demo", "--json")
    read, plan, refund = result.data["questions"]
    assert result.exit_code == 0
    assert "The model is scripted" in result.stderr
    assert (read["answer"], read["calls"][0]["attempts"]) == ("Order 202402011730001234 is shipped.", 3)
    assert "42 of KETTLE-1 in stock, so I told purchasing" in plan["answer"]
    assert plan["database"] == [{"notification_id": 1, "text": "Only 42 of KETTLE-1 left"}]
    assert (refund["write_requests"], [row["cents"] for row in refund["database"]]) == (2, [500])
    assert list(tmp_path.iterdir()) == []


def test_a_question_of_ones_own_needs_a_model_and_its_key(cli, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert "--model" in cli("demo", "Hello?").stderr
    result = cli("demo", "Hello?", "--model", "any")
    assert (result.exit_code, "OPENAI_API_KEY is not set" in result.stderr) == (2, True)
