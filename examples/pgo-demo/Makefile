# An ordinary makefile, which knows nothing of profiles. It builds duktape, a JavaScript engine.
CC = clang
CFLAGS = -O2
DUKTAPE = /usr/share/duktape

engine: engine.o duktape.o
	$(CC) $(CFLAGS) $^ -lm -o $@

engine.o: engine.c
	$(CC) $(CFLAGS) -I$(DUKTAPE) -c $<

duktape.o: $(DUKTAPE)/duktape.c
	$(CC) $(CFLAGS) -w -c $<
