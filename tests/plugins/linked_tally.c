/* A library that a plugin links. */

int next_linked_tally(void) {
    static int tally = 0;
    return ++tally;
}
