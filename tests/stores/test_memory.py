from tests.support.stores import bump, get, put


def test_expired_entries_do_not_pile_up(opened, clock):
    store = opened("memory://")
    for number in range(2000):
        put(store, str(number), ttl=5)
        clock.ahead += 1
    assert len(store._entries) < 100


def test_a_change_submitted_during_another_waits_its_turn(opened):
    store = opened("memory://")
    inner, outer = store.submit(lambda t: (store.submit(bump), bump(t))).result()
    assert (outer, inner.result(), get(store, "count")) == (1, 2, b"2")
