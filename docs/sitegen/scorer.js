// Sphinx's ranking, changed so that thousands of partly matching names do not bury the guides.
var Scorer = {
  objNameMatch: 16,
  objPartialMatch: 4,
  objPrio: {},
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
  score: ([page, title, anchor, description, score]) => {
    if (!page.startsWith("reference/")) return score;
    const isOlderMajor = /^cu\d+:/.test(title);
    // Of names that match equally well, the shortest is the likeliest.
    return anchor ? score - title.length / 100 - isOlderMajor / 2 : score - 3;
  },
};
