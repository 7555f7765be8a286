# Whether the distilled stylizer teaches what the exact one does: the same runs with each, paired by
# seed. A study that extends this gives the data, the network and the schedule.
seeds: [0, 1, 2, 3, 4]

evaluate: [] # but for what the tables name
decimals: 2

experiments:
  exact: {style: {stylizer: exact}}
  distilled: {style: {stylizer: distilled}}

methods:
  baseline: {}
  stylecutmix: {stylecutmix: {p: 0.5, r: 0.7}}
  stda: {stda: {p: 0.3}}

fusion: {rounds: [3]}

tables:
  clean:
    title: Top-1 accuracy (%).
    columns: &columns
      exact: {experiment: exact}
      distilled: {experiment: distilled}
      difference: {experiment: distilled}
    rows: &rows
      StyleCutMix: {method: stylecutmix, minus: &paired [null, null, {experiment: exact}]}
      STDA: {method: stda, minus: *paired}
  stylised:
    title: Top-1 accuracy (%) in unseen styles, which the exact stylizer paints for both.
    metric: styled_unseen_top1
    columns: *columns
    rows: *rows
  fused:
    title: Top-1 accuracy (%) with 3 rounds of fusion, each by the stylizer that it trained with.
    metric: fusion_top1_m3
    columns: *columns
    rows: *rows
