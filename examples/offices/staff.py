"""Stand-ins for the dispatcher, its offices and the reviewer."""

from kit import load, save, work


def assign(text, earlier):
    return {"message": f"已分派：{text}", "matter": text}


def notes(text, earlier):
    return {"message": f"笔记：与「{earlier['assign']['matter']}」有关的旧记录"}


def news(text, earlier):
    return {"message": f"近况：「{earlier['assign']['matter']}」的新消息"}


def agenda(text, earlier):
    _, named, rest = earlier["assign"]["matter"].partition("周")
    return {"message": f"日程：{named + rest[:1] if named else '待定'}"}


def kit(text, earlier):
    save("kit.md", "\n".join(earlier[office]["message"] for office in ("notes", "news", "agenda")))
    return {"message": "材料已整理"}


def review(text, earlier):
    issues = [line for line in load("kit.md").splitlines() if line.endswith("待定")]
    return {"message": f"发现 {len(issues)} 处问题", "issues": issues}


def rework(text, earlier):
    save("kit.md", load("kit.md").replace("待定", "下周一"))
    return {"message": f"已改好 {len(earlier['review']['issues'])} 处"}


def deliver(text, earlier):
    save("delivered.md", load("kit.md"))
    return {"message": "已交付"}


work({job.__name__: job for job in (assign, notes, news, agenda, kit, review, rework, deliver)})
