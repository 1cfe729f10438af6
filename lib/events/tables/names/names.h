/* Written by scripts/event_names.py. */
#ifndef NAMES_H
#define NAMES_H

#include "events/generation.h"

extern const struct named_event jkt_imc_names[];
extern const struct named_event ivt_imc_names[];
extern const struct named_event hsx_imc_names[];
extern const struct named_event bdx_imc_names[];
extern const struct named_event skx_imc_names[];
extern const struct named_event clx_imc_names[];
extern const struct named_event icx_imc_names[];
extern const struct named_event spr_imc_names[];
extern const struct named_event gnr_imc_names[];
extern const struct named_event srf_imc_names[];
extern const struct named_event adl_imc_names[];
extern const struct named_event skx_cha_names[];
extern const struct named_event icx_cha_names[];
extern const struct named_event spr_cha_names[];
extern const struct named_event gnr_cha_names[];
extern const struct named_event srf_cha_names[];
extern const struct named_event spr_hbm_names[];
extern const struct named_event hsx_bdx_imc_names[];
extern const struct named_event zen2_df_names[];
extern const struct named_event zen4_df_names[];
extern const struct named_event zen4_umc_names[];

#endif
