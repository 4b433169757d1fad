from app import create_app, redis


def test_log_in_and_out():
    client, phone = create_app().test_client(), "13800138000"
    client.post(f"/user/code?phone={phone}")
    assert not client.post("/user/login", json={"phone": phone, "code": "wrong"}).json["success"]
    form = {"phone": phone, "code": redis.get(f"login:code:{phone}")}
    headers = {"Authorization": client.post("/user/login", json=form).json["data"]}
    assert client.get("/user/me", headers=headers).json["data"]["id"] == 1
    client.post("/user/logout", headers=headers)
    assert client.get("/user/me", headers=headers).status_code == 401
