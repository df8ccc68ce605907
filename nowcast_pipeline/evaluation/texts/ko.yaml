# The keys are those of en.yaml.
series: "{title}({name})"
month: "{year}년 {month}월"
quarter: "{year}년 {quarter}분기"
day: "{0.year}년 {0.month}월 {0.day}일"
span: "{0}~{1}"
more: "{0} 외 {1}개"
model: "{0}"
models: {dfm: 동적 요인 모형, lstm: LSTM 신경망, gru: GRU 신경망, ar1: AR(1) 모형}

phrases:
  new: "{period} 수치 {value}"
  revised: "{period} 수치 {value}(종전 {old})"
  one_value: 이 수치를
  values: "수치 {count}개({periods})를"
  typed: 직접 입력
  late: "{count}기 늦게"
  early: "{count}기 이르게"
  accept: "맞는 수치라면 `nowcast accept {name}` 명령으로 승인한다."
  cannot_accept: "변환(`{transform}`)을 적용할 수 없는 수치여서 승인할 수 없다."
  last_good: 마지막으로 정상 수신한 자료를 사용했다.
  no_good: 마지막으로 정상 수신한 자료를 사용했고, 자료가 없는 지표는 제외했다.
  no_reason: 미기재
  no_effect: "반영 여부와 관계없이 {target} 전망은 {forecast}이며, 차이는 0.01 미만이다."
  needs: "{names}"
  lacks: 입력
  cut_off: "{first} 기준"
  cut_offs: "{first}~{last}의 {count}개 기준일"
  weight: "결합 전망에서 이 모형의 가중치는 {share}이다."
  no_weight: 결합 전망에서의 가중치만큼 전망에 영향을 준다.

checks:
  held:
    title: 반영 보류
    done: "{held} 보류했고({source}, {batch}번 입수분), 전망에는 승인된 자료만 사용했다."
    effect: 보류 중에는 전망에 영향을 주지 않는다.
    measured: "승인하면 {target} 전망이 {forecast}에서 {otherwise}(으)로 {difference}만큼 바뀐다."
    advice: "원자료를 확인한 뒤 올바른 수치를 가져오거나 입력한다. {accept}"
  dated_ahead:
    title: 시계 오류
    done: 그동안 수신한 자료는 보류하고, 가져오기와 발표는 하지 않는다.
    effect: 오늘의 전망에 최신 자료가 빠져 있을 수 있다.
  failed_download:
    title: 자료 수신 실패
    done: "{fallback}"
    effect: 그 뒤의 발표분은 전망에 빠져 있으며, 영향은 입수 후에 알 수 있다.
    advice: 잠시 뒤 `nowcast refresh` 명령을 다시 실행한다.
  not_retracted:
    title: 발표 철회
    done: 기록은 지우지 않고 철회로 표시했다.
    effect: 전망 변화는 그 직전 발표를 기준으로 계산한다.
    advice: 철회된 수치는 인용하지 않는다. `nowcast refresh` 명령으로 다시 발표한다.
  fresh_data:
    title: 자료 갱신 지연
    done: 입수된 자료만으로 추정했다.
    effect: 빠진 발표분의 영향은 입수 후에 알 수 있다.
    advice: 최신 자료를 가져오거나 `nowcast refresh` 명령을 실행한다.
  late_or_dead:
    title: 발표 지연 또는 중단
    done: 빠진 기간은 다른 지표로 추정했다.
    effect: 전망에 미치는 영향은 입수 후에 알 수 있다.
  rebasing:
    title: 기준년 개편
    done: 구 기준 자료와 잇지 않고 새 계열 전체로 교체한 뒤 모형을 다시 추정했다.
    effect: 전망에 미친 영향은 변화 요인의 자료 수정과 재추정에 나타난다.
    advice: 실제 개편이 아니라면 `nowcast batches` 명령으로 해당 입수분을 찾아 제외한다.
  changed_unit:
    title: 단위 변경
    done: 자료를 반영하고 모형을 다시 추정했다.
    effect: 전망에 미친 영향은 변화 요인의 자료 수정과 재추정에 나타난다.
    advice: 지표 목록의 단위가 맞는지 확인한다.
  large_revision:
    title: 큰 폭의 수정
    done: 입수 점검을 통과해 반영했다.
    effect: 전망에 미친 영향은 변화 요인에 나타난다.
    measured: "종전 수치로 계산한 {target} 전망은 {otherwise}(현재 {forecast}, 차이 {difference})이다."
    advice: 원자료를 확인하고, 틀렸다면 올바른 수치를 입력하거나 해당 입수분을 제외한다.
  outlier:
    title: 이례적인 수치
    done: 입수 점검을 통과해 반영했다.
    effect: 전망에 미친 영향은 변화 요인에 나타난다.
    measured: "이 수치를 뺀 {target} 전망은 {otherwise}(현재 {forecast}, 차이 {difference})이다."
    advice: 원자료를 확인하고, 틀렸다면 올바른 수치를 입력하거나 해당 입수분을 제외한다.
  late_entry:
    title: 뒤늦게 입수된 지표
    done: 그날부터 알려진 것으로 처리해 과거 전망은 그대로 두었다.
    effect: 전망에 미친 영향은 변화 요인에 나타난다.
    advice: "과거 모의 전망에도 쓰려면 `nowcast backdate {name}` 명령을 실행한다."
  series_present:
    title: 자료가 없는 지표
    done: 모형에서 제외했다.
    effect: 전망은 나머지 지표로 산출했다.
    advice: 자료를 가져오거나 지표 목록에서 뺀다.
  series_used:
    title: 제외된 지표
    done: 모형에서 제외했다.
    effect: 전망은 나머지 지표로 산출했다.
  converged:
    title: 추정 미수렴
    done: 마지막 반복의 추정치를 사용했다.
    effect: "{weight}"
    advice: "`dfm.max_iterations` 설정을 늘린다."
  not_constant:
    title: 신경망 예측이 거의 일정함
    done: 결합 전망에는 그대로 포함했다.
    effect: "{weight}"
    advice: "`epochs` 설정을 늘리거나 `nowcast tune` 명령을 실행한다."
  not_left_out:
    title: 제외된 모형
    done: 다른 모형으로 대체하지 않았다.
    effect: 그 가중치는 나머지 모형이 나누어 가진다.
    advice: 필요한 지표를 가져오거나 `models` 설정에서 뺀다.
  learnt_weights:
    title: 동일 가중치
    done: 모든 모형에 같은 가중치를 적용했다.
    effect: 전망은 모형들의 단순 평균이다.
    advice: 자료가 충분하다면 예측 이력의 시작 월 설정을 앞당겨 이력을 늘린다.
  has_bands:
    title: 잠정 예측 구간
    done: 구간은 과거 오차보다 주로 대상 지표의 변동 폭에 근거한다.
    effect: 전망치 자체에는 영향이 없다.
    advice: 자료가 충분하다면 예측 이력의 시작 월 설정을 앞당겨 이력을 늘린다.

kinds:
  zero: {seen: "{series}: {reading}. 결측치를 0으로 적은 것으로 보인다."}
  sign: {seen: "{series}: {reading}. 부호가 잘못된 것으로 보인다."}
  decimal: {seen: "{series}: {reading}. 정상 수준의 약 {factor}배로, 소수점이나 단위가 잘못된 것으로 보인다."}
  jump: {seen: "{series}: {reading}. 인접 수치({beside})와의 차이가 평소 변동 폭의 {size}배인데 관련 지표는 그만큼 움직이지 않았다."}
  jump_of_rate: {seen: "{series}: {reading}. 평년 수준({beside})과의 차이가 평소의 {size}배인데 관련 지표는 그만큼 움직이지 않았다."}
  base_break: {seen: "{series}: {reading}. 기준년이 바뀐 것처럼 {periods} 구간만 수준이 다르다."}
  future:
    seen: "{series}: {reading}. 아직 발표될 수 없는 기간이다."
    advice: "날짜를 고친다. `nowcast set-aside {batch} --series {name}` 명령으로 해당 입수분을 제외할 수 있다."
  swapped: {seen: "{series}: {reading}. {other} 수치와 열이 뒤바뀐 것으로 보인다."}
  shifted: {seen: "{series}: {reading}. 시점이 {shift} 적힌 것으로 보인다."}
  erratic: {seen: "{series}: {reading}. 비정상 수치가 너무 많아 전체를 믿기 어렵다."}
  different:
    seen: "{series}: {reading}. {periods} 구간이 종전 자료와 달라 다른 지표이거나 단위 또는 변환이 다른 것으로 보인다."
    advice: "항목명과 코드를 확인한다. 종전 자료가 틀렸다면 그 입수분을 제외하거나 `--replace` 옵션으로 가져온다. {accept}"
  level:
    seen: "{series}: {reading}. 증가율이어야 하는데 수준 값으로 보인다."
    advice: "증가율 자료를 넣는다. 전 기간을 수준 값으로 넣으려면 `series: {{{name}: {{transform: pct}}}}` 설정을 쓴다. {accept}"
  growth_rate:
    seen: "{series}: {reading}. 수준 값이어야 하는데 증가율로 보인다."
    advice: "수준 자료를 넣는다. 전 기간을 증가율로 넣으려면 `series: {{{name}: {{transform: level}}}}` 설정을 쓴다."
  year_on_year:
    seen: "{series}: {reading}. 전기 대비여야 하는데 전년 동기 대비 증가율로 보인다."
    advice: "전기 대비 증가율을 넣는다. {accept}"
  scale:
    seen: "{series}: {reading}. 보통 크기가 {typical}(으)로, 전기 대비 %가 아니라 전년 동기 대비나 연율 또는 소수 표기로 보인다."
    advice: "전기 대비 증가율을 % 단위로 넣는다. {accept}"
  unit:
    seen: "{series}: {reading}. 전 기간이 종전의 {factor}배여서 단위가 다른 것으로 보인다."
    advice: "종전 단위로 다시 넣는다. 이 자료로 전체를 교체하려면 `nowcast accept {name}` 명령을 실행한다."
  other_base:
    seen: "{series}: {reading}. 기준년이 다른데 수록 기간({periods})이 부족해 종전 자료를 교체할 수 없다."
    advice: "새 기준의 전체 계열을 가져온다. `nowcast accept {name}` 명령으로 승인하면 수록되지 않은 기간은 빠진다."
  withdrawn:
    seen: "{series}: 종전에 있던 수치 {count}개({periods})가 빠져 있어 응답이나 파일이 잘린 것으로 보인다."
    done: "삭제를 보류하고({source}, {batch}번 입수분) 종전 수치를 계속 사용했다."
    advice: "온전한 자료를 다시 받으면 해소된다. 실제로 철회된 수치라면 `nowcast accept {name}` 명령을 실행한다."
  doubtful: {seen: "{series}: {reading}. 저장 형식을 변환할 때 보류 중이던 수치다."}
  clock:
    seen: "{series}: {reading}. 수신 당시 시계가 이미 기록된 날짜({day})보다 앞선 날을 가리켰다."
    advice: 시계를 맞춘 뒤 다시 수신하거나, 날짜가 잘못된 입수분이나 발표를 철회하면 반영된다.
  stray:
    seen: "{series}: {reading}. 계열이 시작되기 여러 해 전의 기간이어서 연도가 잘못된 것으로 보인다."
    advice: "올바른 기간으로 입력하고 `nowcast set-aside {batch} --series {name}` 명령으로 제외한다. {accept}"
  unadjusted:
    seen: "{series}: 계절성이 뚜렷한데 지표 목록에는 계절조정 계열로 되어 있다."
    advice: "계절조정 계열을 가져오거나 `series: {{{name}: {{adjust: true}}}}` 설정 후 다시 가져온다. {accept}"
  growth_and_level:
    seen: "{series}: {reading}. {other} 수치로 계산한 증가율은 {beside}이다."
    advice: "틀린 쪽을 고친다. 둘 다 수정되었다면 수준 값도 입력한다. {accept}"
  level_and_growth:
    seen: "{series}: {reading}. 이로 계산한 증가율은 {growth}인데 {other} 수치는 {beside}이다."
    advice: "틀린 쪽을 고친다. 수준 값은 실질 계절조정 계열이어야 한다. {accept}"
  share: {seen: "{series}: {reading}. {other} 대비 비율이 종전의 {factor}배로, 단위가 다르거나 연율인 것으로 보인다."}
  sum: {seen: "{series}: {reading}. 이를 넣으면 구성 항목의 합이 {other}의 {factor}배가 된다."}
  part_of_month: {seen: "{series}: {reading}. {other} 수치({beside})와 맞지 않아 집계 기간이 다른 것으로 보인다."}
  proportion: {seen: "{series}: {reading}. 최근 월간 {other}의 {factor}배에 그쳐 집계 기간이 다른 것으로 보인다."}
  outturn:
    seen: "{series}의 가져온 `{column}` 열: {reading}. 보관된 수치({beside})와 차이가 크다."
    done: "{held} 보류했고({source}, {batch}번 입수분), 예측 실적에서 제외했다."
  release_date:
    seen: "{series}의 가져온 `{column}` 열: {period} 발표일이 {day}인데 발표 일정상으로는 {due}이다."
    done: "{held} 보류했고({source}, {batch}번 입수분), 예측 실적에서 제외했다."
  target_held:
    title: 실적치 보류
    seen: "{period} 실적치({value})가 입수되었으나 보류 중이며, 이 전망에는 반영하지 않았다."
    done: ""
    advice: "맞는 수치라면 `nowcast accept {name}` 명령으로 승인한다."
  batch_ahead:
    seen: "{batch}번 입수분의 날짜({day})가 오늘({today})보다 뒤이다."
    advice: "이 컴퓨터의 시계가 맞다면 `nowcast set-aside {batches}` 명령을 실행하고, 아니라면 시계를 맞춘다."
  publication_ahead:
    seen: "최근 발표의 날짜({day})가 오늘({today})보다 뒤이다."
    advice: "이 컴퓨터의 시계가 맞다면 `nowcast retract` 명령을 실행하고, 아니라면 시계를 맞춘다."
  download_key:
    seen: "{names}: {day} 인증키가 거부되어 받지 못했다{code}."
    advice: 인증키를 확인하고 `nowcast refresh` 명령을 다시 실행한다.
  download_blocked: {seen: "{names}: {day} 호출 한도를 넘어 받지 못했다{code}."}
  download_insecure:
    seen: "{names}: {day} 보안 연결을 맺을 수 없어 받지 못했다{code}."
    advice: 접속 주소와 프록시 인증서를 확인한다.
  download_unreachable:
    seen: "{names}: {day} 서버에 연결되지 않아 받지 못했다{code}."
    advice: 네트워크를 확인하고 `nowcast refresh` 명령을 다시 실행한다.
  download_unit:
    seen: "{names}: {day} 응답의 단위가 지표 목록과 달라 받지 않았다{code}."
    advice: 새 단위가 맞다면 해당 지표의 `ecos_unit` 값을 고친다.
  download_no_rows:
    seen: "{names}: {day} 응답에 자료가 없었다{code}."
    advice: "`nowcast fetch --check` 명령으로 통계 코드를 확인한다."
  download_server: {seen: "{names}: {day} 서버 오류로 받지 못했다{code}."}
  download_reply:
    seen: "{names}: {day} 응답이 요청한 자료와 맞지 않아 받지 않았다{code}."
    advice: "`nowcast fetch --check` 명령으로 통계 코드를 확인하고 다시 시도한다."
  retracted: {seen: "{day} 발표를 철회했다. 사유: {reason}."}
  downloads_stopped: {seen: "{day} 이후 자료를 받지 않았다.", advice: "`nowcast refresh` 명령을 실행하고 예약 실행을 확인한다."}
  stale: {seen: "{names}: {day}까지 나왔어야 할 자료가 입수되지 않았다."}
  stale_cells: {seen: "{when}: 나왔어야 할 자료가 입수되지 않은 상태였다.", advice: 예약 실행이 멈추지 않게 한다.}
  too_old:
    seen: "{day} 이후 새 자료가 없어 오늘 기준 전망은 낼 수 없다."
    done: 마지막 기준일의 전망을 실었으며, 새로 발표하지는 않는다.
  late:
    seen: "{series}: {period} 수치가 마지막이며, {day} 예정이던 발표가 {days}일 늦어지고 있다."
    advice: 이미 발표되었다면 가져오거나 직접 입력한다.
  dead:
    seen: "{series}: {period} 수치가 마지막이며, {day} 예정이던 발표가 없어 중단된 것으로 보인다."
    advice: 후속 통계를 찾거나 지표 목록에서 뺀다.
  rebased: {seen: "{series}: {day} 전 기간의 수준이 거의 같은 비율로 바뀌었다."}
  many_rebased:
    seen: "{names}: {day} 기준이 바뀌었다."
    done: 각 지표를 전 기간에 걸쳐 새 기준으로 교체하고 모형을 다시 추정했다.
  new_base: {seen: "{series}: {day} 기준이 바뀌었다(종전 {old}, 현재 {new})."}
  later_base:
    seen: "{series}: 입수된 기준({new})이 지표 목록({old})과 다르다."
    done: 입수된 그대로 반영했다.
    effect: 증가율은 기준년과 무관하므로 전망에는 영향이 없다.
    advice: 해당 지표의 `ecos_unit` 값을 고친다.
  changed_unit: {seen: "{series}: {day} 단위가 바뀌었다(종전 {old}, 현재 {new})."}
  was_withdrawn: {seen: "{series}: 수치 {count}개({periods})가 철회되었다.", done: 해당 수치를 빼고 추정했다.}
  revised: {seen: "{series}: {period} 수치가 평소 변동 폭의 {size}배만큼 수정되었다(종전 {old}, 현재 {value})."}
  outlier: {seen: "{series}: {period} 수치({value}, 직전 {old})의 변동이 평소의 {size}배이다."}
  late_entry: {seen: "{series}: 이 지표 없이 전망을 낸 뒤인 {day} 처음 입수되었다."}
  absent: {seen: "{names}: 자료가 없다."}
  too_short: {seen: "{names}: 시계열이 너무 짧다.", advice: 3년 이상의 자료를 가져오거나 시계열을 짧게 만든 입수분을 제외한다.}
  other_unit:
    seen: "{names}: 전체에서 차지하는 비중이 불가능한 값이다. 단위가 서로 다른 것으로 보인다."
    done: 잔여 항목에 포함했다.
    effect: 전망치 자체에는 영향이 없다.
    advice: "국민계정의 실질 및 명목 자료를 같은 단위로 맞추어 `nowcast import FILE --replace` 명령으로 가져온다."
  constant: {seen: "{names}: 수치가 전혀 변하지 않는다.", advice: 원자료를 확인한다.}
  not_converged: {seen: "{model}: {when} 추정이 {iterations}회 반복 후에도 수렴하지 않았다."}
  nearly_constant: {seen: "{model}: {when} 예측치가 자료에 거의 반응하지 않는다."}
  left_out: {seen: "{model}: {when} {lacking} 자료가 부족해 제외했다."}
  equal_weights: {seen: "예측 이력이 짧아 {periods} 전망의 가중치를 추정할 수 없다."}
  prior_weights:
    title: 사전 가중치
    seen: "예측 이력이 짧아 {periods} 전망의 가중치를 추정할 수 없다."
    done: 설정에 미리 정한 가중치를 적용했다.
    effect: 이 자료에서 각 모형이 보인 성과는 반영되지 않았다.
  prior_bands: {seen: "예측 이력이 짧아 {periods} 전망의 불확실성을 측정할 수 없다."}
