import os

os.write(1, bytes([0xFF, 0xFE, 0, 13, 10, 0x80]))
