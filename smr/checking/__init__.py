"""`smr-cc --check`: a program that runs both versions of each nest, and goes on with the original's results.

    begin(nest);
    if (guard) { note(each element that the nest writes); plan; swap(); }
    the nest, untouched;
    end(nest);

runtime.c keeps what `note` is shown. `swap` puts the old values back, and `end` compares.
"""
