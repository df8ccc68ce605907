# A finding has a title, and says what was seen, what was done, its effect and the advice. `measured` stands in for
# `effect` when the models have run. A kind's texts are laid over those of its check.
series: "{title} ({name})"
month: "{label}"
quarter: "{label}"
day: "{0:%Y-%m-%d}"
span: "{0} to {1}"
more: "{0} and {1} more"
model: "The model “{0}”"
models: {dfm: The factor model, lstm: The LSTM network, gru: The GRU network, ar1: The AR(1) model}

phrases:
  new: "is {value} for {period}"
  revised: "is {value} for {period}, where it was {old}"
  one_value: "The value is"
  values: "{count} values ({periods}) are"
  typed: typed in
  late: "{count} period(s) late"
  early: "{count} period(s) early"
  accept: "If it is right, run `nowcast accept {name}`."
  cannot_accept: "It cannot be accepted, as the transform '{transform}' has no result for it."
  last_good: The last good data serve.
  no_good: The last good data serve, and a series that has none is left out.
  no_reason: no reason given
  no_effect: "With it or without, the {target} nowcast is {forecast}: it moves by less than 0.01."
  needs: "it needs {names}"
  lacks: "{cause}"
  cut_off: "as of {first}"
  cut_offs: "at {count} cut-offs from {first} to {last}"
  weight: "It has {share} of the hybrid's weight."
  no_weight: It moves the nowcast in proportion to its weight in the hybrid.

checks:
  held:
    title: Held
    done: "{held} held ({source}, batch {batch}), and the nowcast goes on with the accepted data."
    effect: It has no effect on the nowcast while it is held.
    measured: "Accepting it would move the {target} nowcast by {difference}, from {forecast} to {otherwise}."
    advice: "Check it at the source, and import or enter the right value. {accept}"
  dated_ahead:
    title: Wrong clock
    done: Meanwhile downloads are held, and nothing is imported or published.
    effect: Today's nowcast may lack the newest data.
  failed_download:
    title: Download failed
    seen: "{names}: not downloaded on {day}: {cause}."
    done: "{fallback}"
    effect: The nowcast lacks any newer release, whose effect is unknown until it arrives.
    advice: Run `nowcast refresh` again later.
  not_retracted:
    title: Publication retracted
    done: It stays in the record, marked as withdrawn.
    effect: News is measured from the publication before it.
    advice: Do not quote it. `nowcast refresh` publishes anew.
  fresh_data:
    title: Stale data
    done: The models use the data that there are.
    effect: The nowcast lacks the missing releases, whose effect is unknown until they arrive.
    advice: Import newer data or run `nowcast refresh`.
  late_or_dead:
    title: Late or discontinued
    done: The models estimate its missing periods from the other series.
    effect: Its effect on the nowcast is unknown until it arrives.
  rebasing:
    title: Rebased
    done: The new series was taken whole, nothing of the old base was kept, and the models were fitted again.
    effect: Its effect on the nowcast shows in the news, as a revision and a re-estimation.
    advice: "If the source did not rebase it, find the batch with `nowcast batches` and set it aside."
  changed_unit:
    title: Unit changed
    done: The series was taken, and the models were fitted again.
    effect: Its effect on the nowcast shows in the news, as a revision and a re-estimation.
    advice: Check that the catalogue's unit still describes it.
  large_revision:
    title: Large revision
    done: It passed the gate and is in use.
    effect: Its effect on the nowcast shows in the news.
    measured: "With the earlier values the {target} nowcast would be {otherwise}, not {forecast} ({difference})."
    advice: Check it at the source. If it is wrong, enter the right value or set its batch aside.
  outlier:
    title: Extreme value
    done: It passed the gate and is in use.
    effect: Its effect on the nowcast shows in the news.
    measured: "Without it the {target} nowcast would be {otherwise}, not {forecast} ({difference})."
    advice: Check it at the source. If it is wrong, enter the right value or set its batch aside.
  late_entry:
    title: Series entered late
    done: It counts as known from that day, so earlier nowcasts stay as they were.
    effect: Its effect on the nowcast shows in the news.
    advice: "To give the backtest its history too, run `nowcast backdate {name}`."
  series_present:
    title: Series without data
    done: The models do without them.
    effect: The nowcast rests on the other series.
    advice: Import them, or take them out of the catalogue.
  series_used:
    title: Series left out
    done: The models do without them.
    effect: The nowcast rests on the other series.
  converged:
    title: Estimation not converged
    done: The last iteration's estimates are in use.
    effect: "{weight}"
    advice: Raise the setting `dfm.max_iterations`.
  not_constant:
    title: Nearly constant network
    done: It stays in the hybrid.
    effect: "{weight}"
    advice: Give it more `epochs`, or run `nowcast tune`.
  not_left_out:
    title: Model left out
    done: Nothing stands in for it.
    effect: The other models share its weight in the nowcast.
    advice: Import its indicators, or take it out of the setting `models`.
  learnt_weights:
    title: Equal weights
    done: Each model has the same weight.
    effect: The nowcast is their plain average.
    advice: An earlier `first_cell` lengthens the record, if the data allow.
  has_bands:
    title: Provisional bands
    done: The bands rest mostly on how much the target has varied, and little on past errors.
    effect: The nowcast itself is not affected.
    advice: An earlier `first_cell` lengthens the record, if the data allow.

kinds:
  zero: {seen: "{series} {reading}. That looks like a missing value written as zero."}
  sign: {seen: "{series} {reading}. Its sign looks wrong."}
  decimal: {seen: "{series} {reading}: about {factor} times what fits. The decimal point or the unit looks wrong."}
  jump:
    seen: >-
      {series} {reading}, next to {beside}. That is {size} times its usual move, and related series do not bear it out.
  jump_of_rate:
    seen: >-
      {series} {reading}, against a norm of {beside}. That is {size} times its usual distance from the norm, and
      related series do not bear it out.
  base_break: {seen: "{series} {reading}. Over {periods} it stands on another level than elsewhere, as after a change of base."}
  future:
    seen: "{series} {reading}, a period that cannot have been published yet."
    advice: "Correct the date. `nowcast set-aside {batch} --series {name}` clears this finding."
  swapped: {seen: "{series} {reading}. That looks like {other}, as if two columns were swapped."}
  shifted: {seen: "{series} {reading}. Its values look dated {shift}."}
  erratic: {seen: "{series} {reading}. So many of its values are implausible that none can be trusted."}
  different:
    seen: "{series} {reading}. Over {periods} it is unlike its history: another series, unit or transform?"
    advice: "Check its label or code. If the earlier data were wrong, set them aside or use `import --replace`. {accept}"
  level:
    seen: "{series} {reading}. It looks like a level, but the catalogue takes it as a growth rate."
    advice: >-
      Give growth rates. Or, to give levels throughout, the setting `series: {{{name}: {{transform: pct}}}}` turns them
      into growth. {accept}
  growth_rate:
    seen: "{series} {reading}. It looks like a growth rate, but the catalogue expects a level."
    advice: "Give levels. Or, to give growth rates throughout, set `series: {{{name}: {{transform: level}}}}`."
  year_on_year:
    seen: "{series} {reading}. It moves like growth on the year before (y/y), but the catalogue expects {unit}."
    advice: "Give growth on the quarter before. {accept}"
  scale:
    seen: "{series} {reading}. A typical {typical} does not look like {unit}: is it y/y, annualised or a fraction?"
    advice: "Give growth on the quarter before, in per cent. {accept}"
  unit:
    seen: "{series} {reading}. All of it is {factor} times its history, as in another unit."
    advice: "Give it in the old unit. Or run `nowcast accept {name}` to make it the whole history."
  other_base:
    seen: "{series} {reading}. It is on another base, and covers too little ({periods}) to replace the history."
    advice: "Import the whole series on the new base. `nowcast accept {name}` would drop every period that it lacks."
  withdrawn:
    seen: "{series} came without {count} value(s) that it had before ({periods}), as in a reply or file cut short."
    done: "The earlier values stay in use, and their withdrawal is held ({source}, batch {batch})."
    advice: "A complete download or file clears this. If they really were withdrawn, run `nowcast accept {name}`."
  doubtful: {seen: "{series} {reading}. It was held when this home was converted to the present store format."}
  clock:
    seen: "{series} {reading}. It was downloaded with the clock before {day}, which the home had reached already."
    advice: It gets in with the next download once the clock is right, or once what is dated ahead is withdrawn.
  stray:
    seen: "{series} {reading}, years before the series begins. Is the year right?"
    advice: "Enter it under the right period, and clear this with `nowcast set-aside {batch} --series {name}`. {accept}"
  unadjusted:
    seen: "{series} rises and falls with the time of year, but the catalogue takes it as seasonally adjusted."
    advice: "Give the adjusted series, or set `series: {{{name}: {{adjust: true}}}}` and import it again. {accept}"
  growth_and_level:
    seen: "{series} {reading}, but {other} implies {beside}."
    advice: "Correct the one that is wrong. If both were revised, enter the level too. {accept}"
  level_and_growth:
    seen: "{series} {reading}. That makes growth of {growth}, but {other} is {beside}."
    advice: "Correct the one that is wrong: the level must be real and seasonally adjusted. {accept}"
  share: {seen: "{series} {reading}. That is {factor} times what it was in proportion to {other}: another unit, or an annual rate?"}
  sum: {seen: "{series} {reading}. With it the components add up to {factor} times {other}."}
  part_of_month: {seen: "{series} {reading}, which does not fit {beside} for {other}. Does it cover the right days?"}
  proportion: {seen: "{series} {reading}, only {factor} times a recent month of {other}. Does it cover the right days?"}
  outturn:
    seen: "The imported {column} of {series} {reading}, far from the archive's {beside}."
    done: "{held} held ({source}, batch {batch}), and left out of the track record."
  release_date:
    seen: "The imported {column} of {series} for {period} is dated {day}, but the calendar has {due}."
    done: "{held} held ({source}, batch {batch}), and left out of the track record."
  target_held:
    title: Figure held
    seen: "A figure of {value} for {period} has arrived and is held: this forecast is made without it."
    done: ""
    advice: "If it is right, run `nowcast accept {name}`."
  batch_ahead:
    seen: "Batch {batch} is dated {day}, and today is {today}."
    advice: "If this machine's clock is right, run `nowcast set-aside {batches}`. Otherwise set the clock."
  publication_ahead:
    seen: "The newest publication is dated {day}, and today is {today}."
    advice: "If this machine's clock is right, run `nowcast retract`. Otherwise set the clock."
  download_key: {advice: "Check the key, then run `nowcast refresh` again."}
  download_blocked: {}
  download_insecure: {advice: Check the address and the proxy's certificate.}
  download_unreachable: {advice: "Check the network, then run `nowcast refresh` again."}
  download_unit: {advice: "If the new unit is right, change the series' `ecos_unit`."}
  download_no_rows: {advice: "Check the codes with `nowcast fetch --check`."}
  download_server: {}
  download_reply: {advice: "Check the codes with `nowcast fetch --check`, and try again later."}
  retracted: {seen: "The publication of {day} was retracted: {reason}."}
  downloads_stopped: {seen: "Nothing was downloaded after {day}.", advice: Run `nowcast refresh` and check the schedule.}
  stale: {seen: "Releases that were due by {day} have not arrived for {names}."}
  stale_cells: {seen: "Releases that were due had not arrived {when}.", advice: Keep the schedule running.}
  too_old:
    seen: "The data end on {day}, too long ago for a nowcast of today."
    done: This nowcast is that of their last cut-off, and nothing can be published.
  late:
    seen: "{series} is {days} days late: it ends at {period}, and more was due on {day}."
    advice: If it is out, import or enter it.
  dead:
    seen: "{series} looks discontinued: it ends at {period}, and more was due on {day}."
    advice: Look for its successor at the source, or take it out of the catalogue.
  rebased: {seen: "{series} was rebased on {day}: all its levels moved by nearly one ratio."}
  many_rebased:
    seen: "{names} were rebased on {day}."
    done: Each was taken whole, nothing of the old base was kept, and the models were fitted again.
  new_base: {seen: "{series} was rebased on {day}, from {old} to {new}."}
  later_base:
    seen: "{series} came on the base {new}, and the catalogue has {old}."
    done: The series was taken as it came.
    effect: A base does not change growth rates, so the nowcast is not affected.
    advice: Change the series' `ecos_unit`.
  changed_unit: {seen: "{series} changed its unit from '{old}' to '{new}' on {day}."}
  was_withdrawn: {seen: "{series} had {count} value(s) withdrawn ({periods}).", done: The models do without them.}
  revised: {seen: "{series} for {period} was revised from {old} to {value}, by {size} times its usual move."}
  outlier: {seen: "{series} is {value} for {period}, after {old}: {size} times its usual move."}
  late_entry: {seen: "The history of {series} arrived on {day}, after nowcasts had been made without it."}
  absent: {seen: "There are no data for {names}."}
  too_short: {seen: "The history is too short for {names}.", advice: "Import at least three years, or set aside a batch that cut it short."}
  other_unit:
    seen: "The share of the total is impossible for {names}, as if the units differed."
    done: They count in the remainder.
    effect: The nowcast itself is not affected.
    advice: "Give all the national accounts, real and nominal, in one unit, with `nowcast import FILE --replace`."
  constant: {seen: "The values never change in {names}.", advice: Check them at the source.}
  not_converged: {seen: "{model} had not converged after {iterations} iterations {when}."}
  nearly_constant: {seen: "{model} hardly responds to the data {when}."}
  left_out: {seen: "{model} is left out {when}: {lacking}."}
  equal_weights: {seen: "The record is too short to weigh the models for {periods}."}
  prior_weights:
    title: Weights not yet learnt
    seen: "The record is too short to weigh the models for {periods}."
    done: The weights are those set beforehand in `hybrid.prior`.
    effect: They take no account of how each model has done on these data.
  prior_bands: {seen: "The record is too short to measure uncertainty for {periods}."}
