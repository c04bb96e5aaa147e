/* Loads the library that lib.rs becomes, and calls it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: host LIBRARY\n", stderr);
        return 2;
    }
    void *library = dlopen(arguments[1], RTLD_NOW);
    unsigned char (*double_later)(unsigned char) = library ? dlsym(library, "double_later") : NULL;
    if (!double_later) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int answer = double_later(21);
    printf("twice 21 is %d\n", answer);
    return answer != 42;
}
