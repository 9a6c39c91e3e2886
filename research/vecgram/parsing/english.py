"""The English words that the tokeniser must know."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Abbreviations, less their full stops, that lead to something and so end no sentence.
LEADING = _words("""
    Mr Mrs Ms Messrs Mme Mlle Dr Drs Prof Rev Fr Hon Pres Gov Sen Sens Rep Reps Gen Col Maj Capt
    Lt Sgt Cpl Pvt Adm Cmdr Brig Supt Atty Mt Ft vs v cf Cf viz approx ca e.g i.e E.g I.e
""")
# None is also a common word in this spelling: "Mass." is here, and "mass." is not.
ABBREVIATIONS = LEADING | _words("""
    Jr Sr Esq St Ave Blvd Rd Inc Corp Co Cos Ltd Bros Dept Univ Assn Mfg INC CORP CO LTD
    Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Thu Thur Thurs Fri
    Ala Ariz Ark Calif Colo Conn Del Fla Ga Ill Ind Kan Kans Ky La Mass Md Mich Minn Miss Mo Mont
    Neb Nev Okla Ore Pa Tenn Tex Va Vt Wash Wis Wyo W.Va
    etc al ibid dept govt ft lb lbs oz sq wt spp
""")
# Abbreviations only before a number, in any case: "No. 5", but "She said no."
BEFORE_NUMBERS = _words("no nos fig figs vol vols p pp ch sec art eq eqs ref refs tab op ed c")
# Words that are rarely capitalised but at the start of a sentence.
STARTERS = _words("""
    A An The This That These Those There It Its He She We They You His Her Our Their My Your
    But And Or So Yet However Meanwhile Then Thus Also Still Now If When While Although Because
    Since After Before As At By For From In On To With What Why How Who Some Many Most Both Each
    Mr. Mrs. Ms.
""")
# Two words written as one, with the length of the first.
FUSED = {"cannot": 3, "gonna": 3, "wanna": 3, "gotta": 3, "lemme": 3, "gimme": 3}
# These keep their hyphens even in treebanks that split the others.
PREFIXES = _words("""
    anti bi co counter de e ex extra hyper inter intra macro micro mid mini multi neo non over
    post pre pro pseudo quasi re semi sub super tri ultra un uni vice
""")
