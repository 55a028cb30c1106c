import asyncio


async def main():
    print("before")
    raise ValueError(ARG.upper())


asyncio.run(main())
