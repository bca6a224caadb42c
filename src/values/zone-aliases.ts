/**
 * Names in the tz database that `Intl.supportedValuesOf` leaves out, by prefix. Intl can compute with them, but it
 * takes them in any case and does not tell their spelling, while Manager takes only the exact one.
 */
const NAMES_BY_PREFIX = {
  "": `CET CST6CDT Cuba EET Egypt Eire EST EST5EDT GB GB-Eire GMT GMT-0 GMT+0 GMT0 Greenwich Hongkong
    HST Iceland Iran Israel Jamaica Japan Kwajalein Libya MET MST MST7MDT Navajo NZ NZ-CHAT Poland
    Portugal PRC PST8PDT ROC ROK Singapore Turkey UCT Universal UTC W-SU WET Zulu`,
  "Africa/": "Asmara Timbuktu",
  "America/": `Argentina/Buenos_Aires Argentina/Catamarca Argentina/ComodRivadavia Argentina/Cordoba
    Argentina/Jujuy Argentina/Mendoza Atikokan Atka Ensenada Fort_Wayne Indiana/Indianapolis
    Kentucky/Louisville Knox_IN Montreal Nipigon Nuuk Pangnirtung Porto_Acre Rainy_River Rosario
    Santa_Isabel Shiprock Thunder_Bay Virgin Yellowknife`,
  "Antarctica/": "South_Pole",
  "Asia/": `Ashkhabad Choibalsan Chongqing Chungking Dacca Harbin Ho_Chi_Minh Istanbul Kashgar Kathmandu
    Kolkata Macao Tel_Aviv Thimbu Ujung_Pandang Ulan_Bator Yangon`,
  "Atlantic/": "Faroe Jan_Mayen",
  "Australia/": "ACT Canberra Currie LHI North NSW Queensland South Tasmania Victoria West Yancowinna",
  "Brazil/": "Acre DeNoronha East West",
  "Canada/": "Atlantic Central Eastern Mountain Newfoundland Pacific Saskatchewan Yukon",
  "Chile/": "Continental EasterIsland",
  "Etc/": `GMT GMT-0 GMT-1 GMT-2 GMT-3 GMT-4 GMT-5 GMT-6 GMT-7 GMT-8 GMT-9 GMT-10 GMT-11 GMT-12 GMT-13
    GMT-14 GMT+0 GMT+1 GMT+2 GMT+3 GMT+4 GMT+5 GMT+6 GMT+7 GMT+8 GMT+9 GMT+10 GMT+11 GMT+12 GMT0
    Greenwich UCT Universal UTC Zulu`,
  "Europe/": "Belfast Kyiv Nicosia Tiraspol Uzhgorod Zaporozhye",
  "Mexico/": "BajaNorte BajaSur General",
  "Pacific/": "Chuuk Johnston Kanton Pohnpei Samoa Yap",
  "US/": `Alaska Aleutian Arizona Central East-Indiana Eastern Hawaii Indiana-Starke Michigan Mountain
    Pacific Samoa`,
};

export const ZONE_ALIASES = Object.entries(NAMES_BY_PREFIX).flatMap(([prefix, names]) =>
  names.split(/\s+/).map((name) => prefix + name),
);
