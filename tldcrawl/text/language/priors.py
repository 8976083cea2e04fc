"""Prior log-odds of languages, in nats: on the web at large, and under each country's TLD."""

from __future__ import annotations

TLD_NATS = 1.1  # triples the odds: enough for a near tie and no more

_WIDESPREAD = """
    arb bul ces dan deu ell fin fra heb hin hun ind ita jpn kor nld nob pes pol por ron rus spa swe tha tur ukr
    vie zho
"""
_NEAR_INDONESIAN = "abs bew bhp mkn mui"  # informal Indonesian shares their words, and outnumbers them by thousands
WEB_NATS = dict.fromkeys(_WIDESPREAD.split(), 1.0) | {"eng": 2.5} | dict.fromkeys(_NEAR_INDONESIAN.split(), -1.0)
"""A few words that fit both English and Limburgish are far more often English."""

_HOMES = """
    ad cat; ae arb; af pbt pes; al als; am hye; ao por umb kmb cjk; ar spa; at deu; aw pap; ax swe; az azj; ba bos;
    bd ben; be nld fra; bf fra mos dyu; bg bul; bh arb; bi run; bj fra fon; bn zsm; bo spa quy ayr; br por; bt dzo;
    bw tsn; by bel rus; cat cat; cd fra lin lua kon swh; cf fra sag; cg fra lin kon; ch deu fra ita; ci fra dyu;
    cl spa; cm fra; cn zho bod uig; co spa; cr spa; cu spa; cv por kea; cw pap; cy ell tur; cz ces; de deu; dj som fra;
    dk dan; do spa; dz arb kab; ec spa; ee est; eg arb arz; er tir; es spa cat glg eus ast; et amh gaz tir som;
    eus eus; fi fin swe; fj fij; fo fao; fr fra bre oci; gal glg; ge kat; gh twi ewe; gl kal dan; gr ell; gt spa;
    hk zho yue; hn spa; hr hrv; ht hat fra; hu hun; id ind jav sun mad min ban ace bjn bug bew mak mui rej
    abs aoz bbc bhp mkn nij; ie gle;
    il heb; in hin ben mar tel tam guj urd kan ory mal pan asm mai; iq arb ckb; ir pes azb; is isl; it ita; jo arb;
    jp jpn; ke swh kik luo kam guz lwg mas som teo tuv kln dav;
    kg kir; kh khm; kr kor; kw arb; kz kaz rus; la lao; lb arb;
    li deu; lk sin tam; ls sot; lt lit; lu ltz fra deu; lv lvs ltg; ly arb; ma arb ary tzm; md ron; me srp; mg plt;
    mk mkd; ml fra bam; mm mya shn kac; mn khk; mt mlt; mv div; mw nya tum; mx spa; my zsm; mz por tso; ne hau fra;
    ng hau yor ibo fuv knc; ni spa; nl nld fry lim; no nob nno; np npi mai; nz mri; om arb; pa spa; pe spa quy ayr;
    pf fra tah; pg tpi; ph tgl ceb ilo war pam pag; pk urd pbt snd; pl pol; ps arb; pt por; py spa grn; qa arb; ro ron;
    rs srp; ru rus tat bak chv; rw kin; sa arb; sd arb; se swe; sg zsm zho tam; si slv; sk slk; sn fra wol; so som;
    ss dik nus; sv spa; sy arb; sz ssw; tg fra ewe kbp; th tha; tj tgk; tm tuk; tn arb; to ton; tr tur kmr; tw zho;
    tz swh; ua ukr; ug lug swh teo; uk cym gla; uy spa; uz uzn; ve spa; vn vie; ws smo; ye arb;
    za afr zul xho nso sot tsn tso ssw ven; zm bem nya; zw sna;
    xn--p1ai rus; xn--j1amh ukr; xn--90ais bel rus; xn--90a3ac srp; xn--d1alf mkd; xn--90ae bul; xn--80ao21a kaz rus;
    xn--fiqs8s zho; xn--3e0b707e kor; xn--o3cw4h tha; xn--wgbh1c arb arz; xn--h2brj9c hin
"""
_LANGUAGES_AT_HOME = {entry.split()[0]: entry.split()[1:] for entry in _HOMES.split(";")}


def languages_at_home(tld: str) -> list[str]:
    """The languages of a TLD's country, given as `id`, `.ID` or `ac.id`."""
    return _LANGUAGES_AT_HOME.get(tld.rpartition(".")[2].lower(), [])


def home_tlds(language: str) -> list[str]:
    """The TLDs under which a language is at home, first those where it is the first language."""
    homes = {tld: languages.index(language) for tld, languages in _LANGUAGES_AT_HOME.items() if language in languages}
    return sorted(homes, key=homes.__getitem__)
