from hmdp import current_language

CHINESE = {
    "Our teas": "我们的茶",
    "Longjing": "龙井",
    "Tieguanyin": "铁观音",
    "Pu'er": "普洱",
    "Buy": "购买",
    "Log in to order.": "登录后即可下单。",
    "Your welcome coupon takes ¥{} off your first order.": "新人优惠券：首单立减 ¥{}。",
    "We do not sell that tea.": "本店没有这种茶。",
    "Thank you. Your {} is ordered.": "谢谢，{}已下单。",
    "That order is placed. For another, press Buy again.": "这笔订单已提交。如需再买，请重新下单。",
    "Orders": "订单",
    "Ordered": "已下单",
    "Shipped": "已发货",
    "You have no orders yet.": "还没有订单。",
    "Shipping": "发货",
    "Mark as shipped": "标记为已发货",
    "Nothing is waiting.": "没有待发货的订单。",
    "This shop is an example, and takes no money.": "本店只是示例，不会收款。",
    "Terms of Service": "用户协议",
    "Welcome": "欢迎",
    "Real name": "真实姓名",
    "Your real name, for the parcel": "真实姓名（用于收货）",
    "A nickname, which others can see (optional)": "昵称（他人可见，选填）",
    "A name is one line of 1 to 64 characters.": "姓名应为一行，1 到 64 个字符。",
    "Go back, reload the page, and try again.": "请返回并刷新页面后重试。",
    "Wait until your orders have been shipped.": "请等订单全部发货后再注销。",
    "This account goes on {}, unless its owner logs in.": "如本人不再登录，账号将于 {} 删除。",
}


def _(english: str, *values: object) -> str:
    """Return a text in the language of the visitor's pages, with the values in its gaps."""
    return (CHINESE[english] if current_language() == "zh" else english).format(*values)
