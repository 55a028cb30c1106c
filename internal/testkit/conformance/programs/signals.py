import signal

# Python itself ignores two signals, and catches one.
usual = {signal.SIGINT: signal.default_int_handler, signal.SIGPIPE: signal.SIG_IGN, signal.SIGXFSZ: signal.SIG_IGN}
odd = [each for each in range(1, 32) if signal.getsignal(each) not in (None, usual.get(each, signal.SIG_DFL))]
print(odd, signal.pthread_sigmask(signal.SIG_BLOCK, []))
