"""Stand-ins for the shop's four agents, on made-up stock."""

import os

from kit import load, save, step, work

STOCK = [
    {"category": "旧书", "item": "线装诗集", "asked": 14, "price": 45},
    {"category": "旧书", "item": "老地图册", "asked": 6, "price": 80},
    {"category": "相机", "item": "胶片旁轴", "asked": 21, "price": 620},
]


def brief(text, earlier):
    return {"message": text, "category": os.environ["PHASEGATE_VALUE_CATEGORY"]}


def analyse(text, earlier):
    wanted = [each for each in STOCK if each["category"] == earlier["brief"]["category"]]
    if not wanted:
        return {"success": False, "errorType": "fatal", "message": "这个品类没有库存"}
    step(len(wanted), len(STOCK))
    best = max(wanted, key=lambda each: each["asked"])
    return {"message": f"{best['item']}有 {best['asked']} 人询价", **best}


def write(text, earlier):
    listing = "{item}，品相完好，{price} 元包邮".format(**earlier["analyse"])
    save("listing.md", listing)
    return {"message": listing}


def publish(text, earlier):
    save("shop-front.md", f"{load('listing.md')}\n{os.environ['PHASEGATE_COMMENT']}")
    return {"message": "已上架"}


def report(text, earlier):
    done = (f"- {key}: {result['message']}" for key, result in earlier.items() if result)
    save("report.md", "\n".join(done))
    return {"message": "日报已写好"}


work({job.__name__: job for job in (brief, analyse, write, publish, report)})
