/* verify BUNDLE [CLAIM...]: verifies a bundle, and says whether it covers each file's serialized Claim. */

#include <stdio.h>
#include <stdlib.h>

#include "proofhouse.h"

static ProofhouseBytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *data = length < 0 ? NULL : malloc((size_t)length + 1);
    if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, (size_t)length, file) != (size_t)length) {
        perror(path);
        exit(2);
    }
    fclose(file);
    return (ProofhouseBytes){data, (size_t)length};
}

/* Returns the exit status: 0 if valid, 1 if invalid or unproved, and 2 if refused. */
static int report(const char *path, ProofhouseVerdict verdict) {
    static const char *const names[] = {"", "valid", "invalid", "refused", "unproved"};
    printf("%s: %s%s%s\n", path, names[verdict.outcome], verdict.reason[0] ? ": " : "", verdict.reason);
    return verdict.outcome == PROOFHOUSE_OUTCOME_REFUSED ? 2 : verdict.outcome != PROOFHOUSE_OUTCOME_VALID;
}

int main(int count, char **arguments) {
    if (count < 2) {
        fprintf(stderr, "usage: %s BUNDLE [CLAIM...]\n", arguments[0]);
        return 2;
    }
    ProofhouseBundle *bundle;
    ProofhouseBytes bytes = read_file(arguments[1]);
    int status = report(arguments[1], proofhouse_verify(bytes.data, bytes.length, &bundle));
    free((void *)bytes.data);

    for (int index = 2; bundle && index < count; index++) {
        bytes = read_file(arguments[index]);
        int own = report(arguments[index], proofhouse_covers(bundle, bytes.data, bytes.length));
        status = own > status ? own : status;
        free((void *)bytes.data);
    }
    proofhouse_bundle_free(bundle);
    return status;
}
