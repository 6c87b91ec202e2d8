// A device's properties, passed one at a time to whoever prints them.
#pragma once

#include "core/base.h"

typedef enum brz_property_kind {
    BRZ_PROPERTY_TEXT,
    BRZ_PROPERTY_NUMBER,
    BRZ_PROPERTY_FLAG,
} brz_property_kind;

typedef struct brz_property {
    const char *section, *key;
    brz_property_kind kind;
    const char *text;
    uint64_t number;
} brz_property;

// The properties of one section arrive together.
typedef struct brz_report {
    void (*add)(const brz_property *property, void *context);
    void *context;
} brz_report;

static inline void brz_report_text(const brz_report *report, const char *section, const char *key,
                                   const char *text) {
    report->add(&(brz_property){section, key, BRZ_PROPERTY_TEXT, text, 0}, report->context);
}

static inline void brz_report_number(const brz_report *report, const char *section, const char *key,
                                     uint64_t number) {
    report->add(&(brz_property){section, key, BRZ_PROPERTY_NUMBER, NULL, number}, report->context);
}

static inline void brz_report_flag(const brz_report *report, const char *section, const char *key,
                                   bool flag) {
    report->add(&(brz_property){section, key, BRZ_PROPERTY_FLAG, NULL, flag}, report->context);
}
