/* library CHECKS BUNDLE...: the installed library, on every-kind.checks, every-kind.bundle and then other bundles. */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <proofhouse.h>

enum { MOST_BYTES = 1 << 22, CHECKS = 26, CLAIMS = 33 };

static ProofhouseBytes read_file(const char *path) {
    uint8_t *data = malloc(MOST_BYTES);
    FILE *file = fopen(path, "rb");
    assert(data && file);
    size_t length = fread(data, 1, MOST_BYTES, file);
    fclose(file);
    return (ProofhouseBytes){data, length};
}

/* The contents of a message's first fields, which all have lengths. */
static void split(ProofhouseBytes message, ProofhouseBytes *fields, size_t count) {
    for (const uint8_t *next = message.data; count--; fields++) {
        size_t length = 0, shift = 0;
        do length |= (size_t)(*++next & 127) << shift, shift += 7;
        while (*next & 128);
        *fields = (ProofhouseBytes){++next, length};
        next += length;
    }
}

static ProofhouseOutcome verify(ProofhouseBytes bytes, ProofhouseBundle **bundle) {
    ProofhouseVerdict verdict = proofhouse_verify(bytes.data, bytes.length, bundle);
    assert((verdict.outcome == PROOFHOUSE_OUTCOME_VALID) == (*bundle != NULL));
    assert((verdict.outcome == PROOFHOUSE_OUTCOME_VALID) == (verdict.reason[0] == 0));
    return verdict.outcome;
}

static void test_bundles(char **paths, int count) {
    ProofhouseBytes claims[CLAIMS];
    split(read_file(paths[0]), claims, CLAIMS);
    for (int index = 0; index < count; index++) {
        ProofhouseBytes bytes = read_file(paths[index]);
        ProofhouseBundle *bundle;
        assert(verify(bytes, &bundle) == PROOFHOUSE_OUTCOME_VALID);
        assert((proofhouse_claim_count(bundle) == CLAIMS) == (index == 0));
        for (int claim = 0; claim < CLAIMS; claim++) {
            ProofhouseOutcome outcome = proofhouse_covers(bundle, claims[claim].data, claims[claim].length).outcome;
            assert(outcome == (index == 0 ? PROOFHOUSE_OUTCOME_VALID : PROOFHOUSE_OUTCOME_UNPROVED));
        }
        assert(proofhouse_covers(bundle, NULL, 0).outcome == PROOFHOUSE_OUTCOME_REFUSED);
        proofhouse_bundle_free(bundle);

        ((uint8_t *)bytes.data)[bytes.length - 5000] ^= 1;
        assert(verify(bytes, &bundle) == PROOFHOUSE_OUTCOME_INVALID);
        assert(proofhouse_covers(bundle, claims[0].data, claims[0].length).outcome == PROOFHOUSE_OUTCOME_UNPROVED);
        bytes.length--;
        assert(verify(bytes, &bundle) == PROOFHOUSE_OUTCOME_REFUSED);
        proofhouse_bundle_free(bundle);
    }
}

static void test_verdicts(const char *path) {
    ProofhouseBytes checks[CHECKS + 1] = {{NULL, 0}};
    ProofhouseVerdict verdicts[CHECKS + 1];
    split(read_file(path), checks + 1, CHECKS);
    ((uint8_t *)checks[1].data)[20] ^= 1;
    proofhouse_judge(checks, CHECKS + 1, PROOFHOUSE_MAX_CHECK_HASHES, verdicts);
    assert(verdicts[0].outcome == PROOFHOUSE_OUTCOME_REFUSED && verdicts[1].outcome == PROOFHOUSE_OUTCOME_INVALID);
    for (int index = 2; index <= CHECKS; index++) assert(verdicts[index].outcome == PROOFHOUSE_OUTCOME_VALID);
    proofhouse_judge(checks + 2, 1, 19, verdicts);
    assert(strcmp(verdicts[0].reason, "the check takes 20 hashes, and the limit is 19") == 0);
    proofhouse_judge(NULL, 0, 0, NULL);
}

static void test_the_data_root(void) {
    uint8_t root[32];
    char digits[65];
    assert(proofhouse_data_root(NULL, 0, root).outcome == PROOFHOUSE_OUTCOME_VALID);
    for (int at = 0; at < 32; at++) sprintf(digits + 2 * at, "%02x", root[at]);
    assert(strcmp(digits, "81ecf30f36596bca7b04285e90554ed2623e6e411bebaa22ef67160926463138") == 0);
    assert(proofhouse_data_root(calloc(30000000, 1), 30000000, root).outcome == PROOFHOUSE_OUTCOME_REFUSED);
}

int main(int count, char **arguments) {
    assert(count > 3);
    test_verdicts(arguments[1]);
    test_bundles(arguments + 2, count - 2);
    test_the_data_root();
    return 0;
}
