"""The layouts and labels of ECOS and KOSIS downloads. The values in the fixtures are made up."""

import csv
import io

import pytest

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files import preview_file, read_file
from nowcast_pipeline_tests.shared_data import shared
from nowcast_pipeline_tests.test_files import CATALOGUE, read, rows_of, write, write_workbook

INDUSTRY = "8.3.1. 산업별 생산/출하/재고 지수"
ALL_INDUSTRY = "8.1.4. 전산업생산지수(농림어업제외)"
RETAIL = "8.5.2. 재별 및 상품군별 판매액지수"
LABOUR = "8.6.2. 경제활동인구"
SURVEY = "6.1.1.1. 기업경기조사(실적)"
SPENDING = "2.1.2.2.2. 국내총생산에 대한 지출(계절조정, 실질, 분기)"
OUTPUT = "2.1.2.1.2. 경제활동별 GDP 및 GNI(계절조정, 실질, 분기)"
NOMINAL = "2.1.2.1.1. 경제활동별 GDP 및 GNI(계절조정, 명목, 분기)"
INDUSTRIES = {
    "VA_AGRICULTURE": "농림어업",
    "VA_MANUFACTURING": "제조업",
    "VA_UTILITIES": "전기, 가스 및 수도사업",
    "VA_CONSTRUCTION": "건설업",
    "VA_SERVICES": "서비스업",
}
ECOS_NAMES = {
    "GDP": ("2.1.1.2. 주요지표(분기지표)", "  국내총생산(GDP)(실질, 계절조정, 전기비)", ""),
    "PROD": (ALL_INDUSTRY, "전산업생산지수(농림어업 제외)", "계절조정"),
    "PRODMAN": (INDUSTRY, "제조업", "생산지수(계절조정)"),
    "PRODSER": ("8.5.1. 산업별 서비스업생산지수", "총지수", "계절조정지수"),
    "PRODMIN": (ALL_INDUSTRY, "광공업", "계절조정"),
    "MAFSHIP": (INDUSTRY, "제조업", "생산자제품 출하지수(계절조정)"),
    "MAFINVEN": (INDUSTRY, "제조업", "생산자제품 재고지수(계절조정)"),
    "INTENSITY": ("제조업 생산능력 및 가동률 지수", "제조업", "가동률지수(계절조정)"),
    "LEADINDEX": ("8.1.2. 경기종합지수", "선행지수순환변동치", ""),
    "COINDEX": ("8.1.2. 경기종합지수", "동행지수순환변동치", ""),
    "RETAILSALES": (RETAIL, "총지수", "계절조정지수"),
    "RETAILSALESD": (RETAIL, "내구재", "계절조정지수"),
    "RETAILSALESND": (RETAIL, "비내구재", "계절조정지수"),
    "INVESTIND": ("설비투자지수", "계절조정지수", ""),
    "CONSAMT": ("8.4.2. 건설기성액", "총기성액", "불변_계절조정"),
    "CPI": ("4.2.1. 소비자물가지수", "총지수", ""),
    "PPI": ("4.1.1.1. 생산자물가지수(기본분류)", "총지수", ""),
    "IPI": ("수입물가지수(기본분류)", "총지수", "원화기준"),
    "EXPI": ("수출물가지수(기본분류)", "총지수", "원화기준"),
    "CPI_EXAGRI": ("4.2.2. 소비자물가지수(특수분류)", "농산물및석유류제외지수 2)", ""),
    "CPI_EXFOODS": ("4.2.2. 소비자물가지수(특수분류)", "식료품 및 에너지제외 지수 3)", ""),
    "EMP_NUM": (LABOUR, "취업자", "계절조정"),
    "UEMPR": (LABOUR, "실업률", "계절조정"),
    "EMPR": (LABOUR, "고용률", "계절조정"),
    "ECONPART_RATE": (LABOUR, "경제활동참가율", "계절조정"),
    "M1END": ("M1 상품별 구성내역(말잔, 계절조정계열)", "M1(말잔, 계절조정계열)", ""),
    "M2END": ("1.1.3.1.3. M2 상품별 구성내역(말잔, 계절조정계열)", "M2(말잔, 계절조정계열)", ""),
    "LFEND": ("Lf 상품별 구성내역(말잔, 계절조정계열)", "Lf(금융기관유동성) : 상품별(말잔,계절조정계열)", ""),
    "EXP": ("3.2.1. 수출입 총괄", "수출금액", ""),
    "IMP": ("3.2.1. 수출입 총괄", "수입금액", ""),
    "BSI_SALES": (SURVEY, "전 산 업", "매출실적BSI 2)"),
    "BSI_ENV": (SURVEY, "전 산 업", "업황실적BSI 1)"),
    "BSI_MAF_EX": (SURVEY, "제 조 업", "수출실적BSI 2)"),
    "BSI_MAF_INTENSITY": (SURVEY, "제 조 업", "가동률실적BSI 4)"),
    "BSI_MAF_DOMESTIC": (SURVEY, "제 조 업", "내수판매실적BSI 2)"),
    "BSI_MAF_ENV": (SURVEY, "제 조 업", "업황실적BSI 1)"),
    "SENT": ("6.3. 경제심리지수", "경제심리지수(원계열)", ""),
    "EXPVOL": ("수출물량지수", "총지수", ""),
    "IMPVOL": ("수입물량지수", "총지수", ""),
    "EXPVOL_SEMI": ("수출물량지수", "      반도체", ""),
    "BSI_NONMAF_ENV": (SURVEY, "비제조업", "업황실적BSI 1)"),
    "CCSI": ("6.2.1. 소비자동향조사(전국, 월, 2008.9~)", "소비자심리지수", "전체"),
    "KOSPI": ("1.5.1.2. 주식시장(월,년)", "KOSPI_종가", ""),
    "GDP_LEVEL": (SPENDING, "국내총생산에 대한 지출", ""),
    "CONSUMPTION_LEVEL": (SPENDING, "  민간", ""),
    "GOVCONS_LEVEL": (SPENDING, "  정부", ""),
    "GFCF_LEVEL": (SPENDING, "  총고정자본형성", ""),
    "CONSTRUCTION_INV_LEVEL": (SPENDING, "    건설투자", ""),
    "FACILITIES_INV_LEVEL": (SPENDING, "    설비투자", ""),
    "EXPORTS_LEVEL": (SPENDING, "재화와 서비스의 수출", ""),
    "IMPORTS_LEVEL": (SPENDING, "(공제)재화와 서비스의 수입", ""),
    "GDP_NOMINAL": (NOMINAL, "국내총생산(시장가격, GDP)", ""),
    **{series: (OUTPUT, name, "") for series, name in INDUSTRIES.items()},
    **{f"{series}_NOMINAL": (NOMINAL, name, "") for series, name in INDUSTRIES.items()},
}
LOOKALIKES = [
    ("주요지표(분기지표)", "국내총생산(GDP)(실질, 원계열, 전년동기비)", ""),
    (ALL_INDUSTRY, "전산업생산지수(농림어업 제외)", "원계열"),
    (ALL_INDUSTRY, "전산업생산지수(농림어업 제외)", ""),
    (INDUSTRY, "제조업", "생산지수(원지수)"),
    (INDUSTRY, "광업", "생산지수(계절조정)"),
    (INDUSTRY, "총지수", "생산자제품 출하지수(계절조정)"),
    (RETAIL, "준내구재", "계절조정지수"),
    (RETAIL, "총지수", "불변지수"),
    ("부산광역시 경기종합지수", "선행지수순환변동치", ""),
    ("경기종합지수", "선행종합지수", ""),
    ("건설기성액", "총기성액", "경상_계절조정"),
    ("소비자물가지수", "총지수", "서울특별시"),
    ("소비자물가지수", "총지수", "전년동월비"),
    ("주택매매가격지수(KB)", "총지수", ""),
    ("수입물가지수(기본분류)", "총지수", "달러기준"),
    (LABOUR, "실업률", "원계열"),
    ("M2 상품별 구성내역(평잔, 계절조정계열)", "M2(평잔, 계절조정계열)", ""),
    ("M2 상품별 구성내역(말잔, 계절조정계열)", "M1(말잔, 계절조정계열)", ""),
    ("기업경기조사(전망)", "제 조 업", "업황전망BSI 1)"),
    ("기업경기조사(매출액가중 실적)", "제 조 업", "업황실적BSI 1)"),
    (SURVEY, "비제조업", "매출실적BSI 2)"),
    ("수출금액지수", "총지수", ""),
    ("수출물량지수", "반도체제조용기계", ""),
    ("소비자동향조사(지역, 월)", "소비자심리지수", ""),
    ("소비자동향조사(전국, 월, 2008.9~)", "소비자심리지수", "40세미만"),
    ("주식시장(월,년)", "KOSPI_평균", ""),
    ("국내총생산에 대한 지출(원계열, 실질, 분기 및 연간)", "국내총생산에 대한 지출", ""),
    ("국내총생산에 대한 지출(계절조정, 명목, 분기)", "민간", ""),
    ("국내총생산에 대한 지출 디플레이터(분기 및 연간)", "국내총생산에 대한 지출", ""),
    ("지출항목별 성장기여도(계절조정, 실질, 분기)", "설비투자", ""),
    ("경제활동별 GDP 및 GNI(원계열, 실질, 분기 및 연간)", "제조업", ""),
    ("경제활동별 GDP 및 GNI(원계열, 명목, 분기 및 연간)", "국내총생산(시장가격, GDP)", ""),
    ("주요지표(분기지표)", "제조업", ""),
    (SPENDING, "최종소비지출", ""),
    (SPENDING, "(민간)", ""),
    (SPENDING, "총고정자본형성", "정부"),
    (SPENDING, "재화수출", ""),
    (OUTPUT, "국민총소득(GNI)", ""),
    (OUTPUT, "전기업", ""),
    ("경제심리지수", "경제심리지수(순환변동치)", ""),
]
ECOS_HEADER = ["통계표", "계정항목", "구분코드", "단위", "변환"]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def across(rows, periods):
    return [[*ECOS_HEADER, *periods], *([*labels, *[value] * len(periods)] for labels, value in rows)]


def down(rows, periods):
    return list(zip(*across(rows, periods), strict=True))


def long(rows, periods):
    body = [[*labels, period, value] for period in periods for labels, value in rows]
    return [[*ECOS_HEADER, "시점", "값"], *body]


@pytest.mark.parametrize("layout", [across, down, long])
def test_all_series_are_picked_out_from_their_lookalikes(tmp_path, layout):
    values = {series: 100.5 + number for number, series in enumerate(ECOS_NAMES)}
    rows = [((*names, "", "원자료"), 50) for names in LOOKALIKES]
    rows += [((*names, "", "전년동기대비증감률"), 60) for names in ECOS_NAMES.values()]
    rows += [((*names, "", "원자료"), values[series]) for series, names in ECOS_NAMES.items()]
    path = write(tmp_path, as_csv(layout(rows, ["2020", "2020/Q2", "2020/01"])), encoding="utf-8-sig")
    dates = {
        series: "2020-04-01" if CATALOGUE[series].frequency == "Q" else "2020-01-01" for series in values
    }
    assert set(ECOS_NAMES) == {series for series, spec in CATALOGUE.items() if spec.ecos_table}
    assert read(path) == sorted((series, dates[series], values[series]) for series in ECOS_NAMES)
    assert preview_file(path)["label"].nunique() == 3 * len(rows)


@pytest.mark.parametrize("names", LOOKALIKES)
def test_a_lookalike_alone_maps_to_nothing(tmp_path, names):
    path = write(tmp_path, as_csv(across([((*names, "", "원자료"), 99.5)], ["2020/Q1", "2020/01"])))
    with pytest.raises(InputError, match=r"(?s)Labels found.*--map"):
        read(path)


@pytest.mark.parametrize(
    "text",
    [
        "성별,2020.01,2020.01,2020.02 p),2020.02 p)\n"
        "성별,취업자 (천명),실업률 (%),취업자 (천명),실업률 (%)\n"
        '계,"27,000",4.1,"27,100",3.9\n남자,"15,000",4.0,-,3.8\n',
        "성별,2020.02,,2020.01,\n,취업자 (천명),실업률 (%),취업자 (천명),실업률 (%)\n"
        "계,27100,3.9,27000,4.1\n",
        "성별,취업자 (천명),,실업률 (%),\n,2020.01,2020.02,2020.01,2020.02\n계,27000,27100,4.1,3.9\n",
        "시점,계,계,남자\n시점,취업자 (천명),실업률 (%),실업률 (%)\n2020. 01,27000,4.1,4\n2020. 02,27100,3.9,4\n",
        "시점,남자,계,\n,실업률 (%),취업자 (천명),실업률 (%)\n2020.01,4,27000,4.1\n2020.02,4,27100,3.9\n",
        "성별,시점,취업자 (천명),실업률 (%)\n남자,2020.01,1,2\n,2020.02,1,2\n"
        "계,2020.01,27000,4.1\n,2020.02,27100,3.9\n",
        "시점,성별,취업자 (천명),실업률 (%)\n2020.01,계,27000,4.1\n,남자,1,2\n"
        "2020.02,계,27100,3.9\n,남자,1,2\n",
        "성별,항목,단위,2020 년,2020.01 월,2020.02 월,\n계,취업자[천명],천명,26900,27000,27100,\n"
        "계,실업률[%],%,4,4.1,3.9,\n\n주1) 잠정치\n출처:,통계청\n",
    ],
)
def test_kosis_layouts_give_the_same_series(tmp_path, text):
    path = write(tmp_path, text, "계절조정_경제활동인구_총괄_20210206234505.csv", "cp949")
    reading = read_file(path, CATALOGUE)
    assert reading.units == {"EMP_NUM": "천명", "UEMPR": "%"}
    assert rows_of(reading.table) == [
        ("EMP_NUM", "2020-01-01", 27000),
        ("EMP_NUM", "2020-02-01", 27100),
        ("UEMPR", "2020-01-01", 4.1),
        ("UEMPR", "2020-02-01", 3.9),
    ]
    with pytest.raises(InputError, match="holds no series of the catalogue"):
        read(path.rename(tmp_path / "경제활동인구_총괄_20210206234505.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "계정항목별,2020.1/4\n최종소비지출,900\n민간,600\n정부,300\n건설투자,70\n"
        "민간,50\n정부,20\n국내총생산에 대한 지출,999\n",
        "계정항목별(1),계정항목별(2),계정항목별(3),2020.1/4 p)\n최종소비지출,소계,소계,900\n"
        ",민간,소계,600\n,,가계,580\n"
        ",정부,소계,300\n총자본형성,총고정자본형성,건설투자,70\n,,민간,50\n국내총생산에 대한 지출,소계,소계,999\n",
        "시점,민간,정부,건설투자,국내총생산에 대한 지출,국내총생산에 대한 지출\n"
        "시점,원데이터,원데이터,원데이터,전기대비증감률,원데이터\n2020.1/4,600,300,70,21,999\n",
    ],
)
def test_kosis_accounts_are_taken_only_from_the_real_adjusted_table(tmp_path, text):
    name = "국내총생산에_대한_지출_{}__20250413230644.csv"
    path = write(tmp_path, text, name.format("계절조정__실질__분기"), "cp949")
    expected = {
        "CONSUMPTION_LEVEL": 600,
        "GOVCONS_LEVEL": 300,
        "CONSTRUCTION_INV_LEVEL": 70,
        "GDP_LEVEL": 999,
    }
    assert {series: value for series, _, value in read(path)} == expected
    nominal = write(tmp_path, text, name.format("계절조정__명목__분기"))
    assert read(nominal) == [("GDP_NOMINAL", "2020-01-01", 999)]
    for other in (name.format("원계열__실질__분기_및_연간"), "data.csv"):
        with pytest.raises(InputError, match="Labels found"):
            read(write(tmp_path, text, other))


def test_real_gdp_is_taken_from_either_side_of_the_accounts(tmp_path):
    production = ((OUTPUT, "국내총생산(시장가격, GDP)", "", "십억원", "원자료"), 500.5)
    spending = ((*ECOS_NAMES["GDP_LEVEL"], "십억원", "원자료"), 500.5)
    shares = ((*ECOS_NAMES["KOSPI"], "1980.01.04=100", "원자료"), 2200.5)
    for rows in ([production, shares], [production, spending, shares]):
        assert read(write(tmp_path, as_csv(across(rows, ["2020/Q2", "2020/01"])))) == [
            ("GDP_LEVEL", "2020-04-01", 500.5),
            ("KOSPI", "2020-01-01", 2200.5),
        ]


def test_a_kosis_workbook_names_its_table_and_unit_on_another_sheet(tmp_path):
    data = [["시도별", 2020.09, 2020.1], ["서울특별시", 90, 91], ["전국", 100.125, 101.125]]
    about = [["○ 통계표ID", "DT_1"], ["○ 통계표명", "소비자물가지수(2020=100)"], ["○ 단위", "2020=100"]]
    reading = read_file(write_workbook(tmp_path, 데이터=data, 메타정보=about), CATALOGUE)
    assert rows_of(reading.table) == [("CPI", "2020-09-01", 100.125), ("CPI", "2020-10-01", 101.125)]
    assert reading.units == {"CPI": "2020=100"}
    housing = [data[0], ["전국", 70, 71]]
    assert read(write_workbook(tmp_path, 주택=housing, 데이터=data, 메타정보=about)) == rows_of(reading.table)


@pytest.mark.parametrize(
    "text",
    [
        "통계표,코드(계정항목),계정항목,단위,가중치,변환,2020/01\n"
        "소비자물가지수,0,총지수,2020=100,1000,원자료,99\n",
        "통계표,계정항목,단위,가중치,시점,원자료\n소비자물가지수,총지수,2020=100,1000,2020/01,99\n",
        "[C]시도별,시도별,[Item]항목,항목,단위,2020.01 월\nT10,전국,T,소비자물가지수,2020＝100,99\n",
    ],
)
def test_codes_and_weights_are_no_part_of_a_label(tmp_path, text):
    reading = read_file(write(tmp_path, text), CATALOGUE)
    assert (rows_of(reading.table), reading.units) == ([("CPI", "2020-01-01", 99)], {"CPI": "2020=100"})


@pytest.mark.parametrize(
    "text",
    [
        "지수종류,2020.01,2020.02\n농산물 및 석유류제외지수,0.9,0.6\n",
        "지수종류,2020.01,2020.02\n농산물 및 석유류제외지수 (%),30,31\n",
        "전년동월비\n\n지수종류,2020.01,2020.02\n농산물 및 석유류제외지수,30,31\n",
        "시도별,2020.01,2020.02\n전국,100.1,100.2\n",
        "지수별,2020.01,2020.02\n총지수,100.1,100.2\n",
    ],
)
def test_a_row_that_may_be_something_else_is_not_taken(tmp_path, text):
    with pytest.raises(InputError, match="Labels found"):
        read(write(tmp_path, text))


def test_an_ecos_api_dump_maps_by_code(tmp_path):
    text = (
        ",STAT_CODE,STAT_NAME,ITEM_CODE1,ITEM_NAME1,ITEM_CODE2,ITEM_NAME2,UNIT_NAME,WGT,TIME,DATA_VALUE\n"
        "0,901Y009,Consumer prices,0,Total,,,2020=100,1000,202001,100.1\n"
        "1,901Y033,Production,A00,All,1,Original,2020=100,,202001,90\n"
        "2,901Y033,Production,A00,All,2,Adjusted,2020=100,,202001,95\n"
        '3,101Y001,"M2 상품별 구성내역(말잔, 계절조정계열)",BBGS00,"M2(말잔, 계절조정계열)",,,십억원,,200401,900\n'
    )
    assert read(write(tmp_path, text)) == [("CPI", "2020-01-01", 100.1), ("PROD", "2020-01-01", 95)]


def test_a_kosis_api_dump_numbers_its_quarters(tmp_path):
    text = "TBL_NM,C1,C1_NM,ITM_NM,PRD_SE,PRD_DE,DT\n" + "".join(
        f"소비자물가지수,T10,전국,소비자물가지수,{cycle},202002,{value}\n"
        for cycle, value in [("Q", 99), ("M", 98)]
    )
    path = write(tmp_path, text)
    assert read(path) == [("CPI", "2020-02-01", 98)]
    assert [row[1:] for row in rows_of(preview_file(path))] == [("2020-02-01", 98), ("2020-04-01", 99)]


@pytest.mark.parametrize(
    ("name", "labels", "firsts"),
    [
        ("ecos_cpi.csv", 1, {"CPI": ("2010-12-01", 87.251)}),
        ("ecos_industrial_production.csv", 1, {"PRODMIN": ("2010-12-01", 90.041)}),
        ("ecos_mixed_monthly.csv", 4, {"CPI": ("2020-01-01", 100.09), "SENT": ("2020-01-01", 97.3)}),
        ("ecos_mixed_quarterly.csv", 3, {"GDP": ("2020-01-01", -1.3)}),
        (
            "kosis_composite_index_provisional.csv",
            31,
            {"LEADINDEX": ("2018-05-01", 100.4), "COINDEX": ("2018-05-01", 101.7)},
        ),
        ("kosis_cpi.xlsx", 1, {"CPI": ("1965-01-01", 2.493)}),
        ("kosis_import_prices.xlsx", 8, {"IPI": ("1971-01-01", 5.99)}),
    ],
)
def test_real_downloads(name, labels, firsts):
    path = shared(f"data/downloads/{name}")
    assert preview_file(path)["label"].nunique() == labels
    assert {series: (date, value) for series, date, value in reversed(read(path))} == firsts


def test_a_real_download_of_unadjusted_employment_needs_the_users_map():
    path = shared("data/downloads/kosis_employment_dates_in_rows.csv")
    with pytest.raises(InputError, match=r"(?s)계\n  P 교육 서비스업\(85\).*--map '계=SERIES'"):
        read(path)
    assert read(path, {"계": "EMP_NUM"})[9] == ("EMP_NUM", "2013-10-01", 25798)
