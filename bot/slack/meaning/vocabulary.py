"""Words by the part that they play in a reply: English, and the commonest of a few other languages.

They are written as `tokens.words` gives them: in lower case, with no accents or apostrophes. A phrase has
underscores for its spaces. A word that is missing here makes a reply unclear, which costs one click.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Courtesy

THANKS = _words("""thanks thank thankyou thx thanx thnx thnks thks tnx tks ty tyvm tysm ta cheers appreciate
    appreciated grateful obliged kudos merci danke dank dankeschon gracias obrigado obrigada valeu grazie
    bedankt спасибо""")
PRAISE = _words("""lgtm hilfreich top_notch top_marks a1 works_for_me mvp great perfect awesome nice nicely
    cool brilliant brill excellent amazing helpful helps helped useful handy lovely good fine better neat
    sweet superb super fantastic fab fabulous wonderful beautiful splendid terrific impressive ideal magic
    solid clear ace legend legendary hero star champ genius lifesaver gr8 noice bravo bingo boom love
    exactly precisely spot_on well_done you_rock nailed_it not_bad the_best just_right just_the_ticket
    what_i_needed what_i_need what_i_wanted what_i_was_after what_i_was_looking_for answers_it
    answers_my_question covers_it clears_it_up does_the_job will_do thatll_do that_works perfekt prima
    klasse passt toll parfait nickel impeccable genial perfecto excelente perfeito otimo beleza""")
RECEIVED = _words("""noted understood received ack acknowledged gotcha roger got_it i_see makes_sense
    fair_enough copy_that good_to_know verstanden alles_klar compris entendido entendi""")
GOODBYE = _words("""enjoy_your bye goodbye ciao cya ttyl goodnight good_night see_ya see_you signing_off
    take_care have_a_good have_a_great have_a_nice tschuss feierabend bonne_journee adios hasta_luego
    tchau""")
DECLINING = _words("""all_i_needed all_i_need skip_it skip_that leave_it dont_need no_further im_set
    thats_everything thats_plenty nvm nevermind never_mind no_worries no_problem np no_need not_needed
    not_necessary not_now not_for_now not_today not_right_now another_time maybe_later ill_pass dont_worry
    dont_bother forget_it disregard no_matter nothing_else nothing_more nothing_further all_set thats_all
    thats_it thats_enough that_will_be_all im_done were_done all_done my_bad no_hace_falta pas_besoin
    nicht_notig nao_precisa""")
OK = _words("ok okie okay okey oki k kk alright sounds_good vale daccord")
YES = _words("""thatd_be_great carry_on yes y yep yeah yea yup sure absolutely definitely certainly correct
    go_ahead go_for_it go_on please_do do_it that_would_be_great would_be_great ja gerne oui si sim
    claro""")
NO = _words("no nope nah nein non nao")
COURTEOUS = THANKS | PRAISE | RECEIVED | GOODBYE | DECLINING | OK
# What can stand around courtesy without adding a wish to it.
AROUND_COURTESY = _words("""questions tho tbh cant geniebot chart table enough today tonight i im you youre
    u we were it its that thats this is was are a an the so much very many lot lots bunch ton million really
    truly pretty just all at as always one job work stuff answer report summary help again anyway though
    then now here there looks sounds with about genie bot mate man buddy friend guys folks team everyone day
    weekend evening sorry indeed honestly vielen dir sehr beaucoup bien tres muchas mil muito""")
FEELINGS = _words("rip congrats congratulations ugh oof ouch yikes welp phew yay hooray woohoo lol damn")
EXCLAMATIONS = FEELINGS | _words("""hold_on hang_on ah aha oh ooh oops wow whoa woah hm hmm huh um uh lmao
    ha haha hah hehe omg dang jeez geez sheesh eek meh well right wait actually hey hi hello morning sorry
    anyway interesting fascinating wild weird odd strange crazy true fair fyi fwiw nossa vaya ostras krass
    oha tja mince""")

# Requests

ASKING_MIDWAY = _words("how_many how_much how_long whats whos")  # These ask wherever they stand.
QUESTION_WORDS = ASKING_MIDWAY | _words("""what which who whose whom when whens where wheres why how hows
    wie warum wieso welche welcher wer wo wann quel quelle quels quelles pourquoi combien cual cuales cuanto
    cuantos cuantas por_que qual quais quanto quantos quantas""")
# A sentence that opens with one of these is a question: "is that normal".
AUXILIARIES = _words("""is are were do does did has have can could would isnt arent any kannst peux pouvez
    puedes podes pode""")
SUBJECT_OPENERS = _words("i we you u it this that these those they there the any anyone all our du tu")
INSTRUCTIONS = _words("""need strip fix flag highlight segment separate combine merge show give list add
    include exclude remove drop filter split break group sort rank order compare plot chart graph draw pull
    get find check look count sum total calculate compute convert explain summarise summarize describe tell
    use switch swap change replace limit restrict narrow expand extend zoom drill dig redo rerun repeat
    recalculate update make keep leave take put try run round index join ignore skip forecast project
    normalise normalize translate zeig zeige montre ajoute muestra muestrame dame mostra mostre""")
# These begin many idioms too, such as "give up", so they ask for something only if it is data.
LIGHT_VERBS = _words("take give make keep leave put get need try run look")
# A reply that opens with one of these goes on from the last question: "and for 2024".
CONTINUATIONS = _words("""and now also only just same without with for in as by per since from excl
    excluding including bottom und nur ohne nach pro et par sans seulement ahora solo por sin agora apenas
    sem""")
PLEASE = _words("kindly porfa please pls plz bitte por_favor svp stp")
WISHES = _words("""let_me_see need_to_know ill_need will_need i_will_need i_still_need i_said help_me
    if_possible lets_see lets_look lets_do lets_try can_you could_you can_u could_u would_you can_i could_i
    can_we could_we i_need i_also_need i_want i_wanted i_meant i_mean i_asked id_like id_love would_like
    would_love like_to_see would_help would_be_helpful would_be_useful show_me give_me tell_me instead
    ich_meinte tu_peux""")
RHETORICAL = _words("a an knew needs cares wouldve time")  # After a question word.
NEEDED = _words("needed necessary required")
PERSONS = _words("i im ive ill me my we our you your youre u")
ARTICLES = _words("the a an that this to")
# These narrow or divide figures, wherever they stand.
OPERATORS = _words("""by per vs versus only excl excluding incl including without breakdown broken_down
    split separately each as_well avg average median total count rate ratio share trend yoy mom qoq ytd mtd
    qtd percent percentage % $ € £ ¥""")
SMALL_OPERATORS = _words("by only without each as_well share count")
PERIODS = _words("""daily weekly monthly quarterly yearly annual annually hourly day days week weeks month
    months quarter quarters year years yesterday today january february march april may june july august
    september october november december jan feb mar apr jun jul aug sep sept oct nov dec""")
# What companies keep figures on. A plural counts too.
SUBJECTS = _words("""revenue sale sold margin profit loss cost spend spending expense expenses price pricing
    discount fee tax vat cash income earnings turnover budget forecast actual target quota plan variance
    invoice invoiced billing payment paid payable receivable debt balance credit commission payroll salary
    wage overtime net gross arr mrr acv ltv cac roi roas aov arpu nps csat sla ebitda cogs opex capex gmv
    ctr cpc cpa fte kpi churn churned retention attrition renewal subscription subscriber trial signup
    cohort upsell booking order ordered refund return cancellation cancelled canceled customer client
    account user member guest visitor session click impression traffic campaign channel ad email lead
    opportunity opp deal pipeline funnel conversion won lost contract rep owner manager employee staff
    headcount hire hiring leaver joiner tenure absence vacancy candidate department dept ticket case
    complaint escalation backlog queue priority resolution resolved response agent inventory stock unit
    volume quantity shipment shipping delivery deliveries freight carrier supplier vendor warehouse route
    store site branch hotel property room occupancy product sku item category brand segment tier enterprise
    smb b2b b2c retail wholesale online mobile desktop industry market region country city state territory
    currency amount value size number figure outlier growth change difference row column chart graph id name
    date type reason source active inactive overdue pending outstanding highest lowest largest smallest
    biggest oldest newest cumulative fiscal calendar emea apac amer latam dach nordic europe asia america
    usa uk germany france spain italy japan china india brazil mexico canada australia eur euro usd dollar
    gbp pound yen umsatz kunden kosten monat jahr quartal vente chiffre marge mois annee trimestre commande
    venta ingreso cliente pedido mes ano pais venda receita""")

# Remarks

# A sentence that opens with one of these says what its writer, or their team, is going to do.
PLANS = _words("""note_to_self reminder heads_up for_anyone for_context for_the_record parking checking
    adding leaving calling asking ill i_will im_going im_gonna i_should i_owe i_have_to i_need_to we_will
    we_should we_need_to lets let_me lemme gonna going_to will need_to have_to gotta time_for might guess
    off_to brb sharing forwarding sending pasting putting saving bookmarking flagging looping ccing cc
    jumping heading taking passing noting pinging je_vais ich_werde voy_a vou""")
# Any of these makes a sentence of what would otherwise be the name of some data.
SENTENCE_WORDS = _words("""shouldve wouldve couldve maybe perhaps going gotta ever always again guess i im
    ive id ill me my we weve our you your youre youve u he she his her they theyre their it its that thats
    this_is this_was these those there theres someone somebody everyone nobody is isnt are arent was wasnt
    were werent be been am has hasnt have had does doesnt did didnt dont will wont would wouldnt should
    shouldnt could couldnt cant must gonna looks look seems seem feels sounds explains means matches tracks
    confirms thought think knew told said expected hope not never still already finally so such quite pretty
    really very kinda if than ich wir das ist sind nicht muss je nous ca cest est pas eso esto es esta lo
    isso foi eu""")
POINTERS = _words("it that these those me its their so")  # A request can hold these as well.
# With one of these, praise or thanks may come with a wish.
RESERVATIONS = _words("""und et y e but and now also though however except if not never no dont doesnt didnt
    isnt arent wasnt cant would could should wrong off missing instead rather more less better with without
    other next need want wanted meant aber mais pero mas""")
OPINIONS = _words("""classic typical usual poor tough crazy insane terrible awful strong weak lucky bad
    worse worst big huge massive rough ugly brutal grim scary sad happy glad surprising surprised worrying
    concerning encouraging promising disappointing shame news""")
OFFICE_LIFE = _words("""meeting standup retro deck slide slides doc notes board call lunch coffee boss bonus
    tomorrow tmrw later offline folks guys above""")

# Commands. Each is a verb, with nothing beside it that names any data.

STOP = _words("""give_up stop cancel abort halt terminate quit kill call_it_off dont_finish stopp abbrechen
    arrete annule annuler cancela cancelar detente parar pare""")
STOP_WITH_OBJECT = _words("end drop scrap")  # "Drop that" may be about a row.
RETRY = _words("""erneut restart resubmit reattempt one_more_try one_more_attempt another_attempt retry
    rerun re_run re_try again once_more one_more_time another_go another_try another_shot try_now nochmal
    reessaie reessaye reintenta otra_vez de_nuevo de_novo novamente""")
FILES = _words("excel xlsx xls csv spreadsheet workbook planilha")
INTO = _words("in into as to en em als a")
EXPORT = FILES | _words("""downloadable fichier datei archivo arquivo export download sheet file exportieren
    exporte exporta exportar""")
THE_RUN = _words("""report query run question request search searching lookup job requete consulta anfrage
    abfrage""")
AROUND_COMMANDS = THE_RUN | _words("""can_you could_you can_u could_u can_i could_i it this that thats the a
    an one last current running now just right there all everything you me i is la le das eso isso pode""")
AROUND_STOP = _words("generating my can working on running doing")
REFRESH = _words("refresh aktualisieren actualiser actualizar atualizar")
AROUND_REFRESH = _words("again data numbers figures report results")
AROUND_RETRY = _words("""unchanged kick off start send versuchen intentalo essaie try run do ask attempt go
    give give_it same thing as tenta intenta versuch versuchs es""")
AROUND_EXPORT = _words("""for any way but provide share drop same thing above what send give give_me gimme
    get have need i_need i_want id_like want save attach put dump make turn as in into to of these those
    results result table data rows numbers report answer version format copy full whole would_be_great als
    en em""")

# What people type after a slash command when they want the bot itself, and not data.
THE_BOT = _words("""status schedule schedules scheduled setting settings config configure setup preferences
    history version usage admin feedback whoami about info commands options ping test start reset clear new
    home subscribe unsubscribe mute""")
AROUND_THE_BOT = _words("my me the all list show view see open edit delete remove please pls now here")

# Languages that are written without spaces are matched a clause at a time.
UNSPACED_COURTESY = (
    "ありがと|どうも|助かり|了解|承知|わかりました"
    "|分かりました|大丈夫|結構です|お疲れ|完璧|なるほど|谢谢|好的|감사"
)
UNSPACED_REQUEST = "ください|下さい|教えて|お願い|たいです|ですか$|ますか$|[てでも]$|別|ごと|のみ|だけ"
UNSPACED_STATEMENT = "(?:ます|ました|です|でした|ね|な|よ)$"
UNSPACED_COMMANDS = {
    "stop": "(?:止め|やめ|(?:中止|停止|キャンセル|ストップ)し?)て?(?:ください)?",
    "retry": "(?:もう一度|もう一回|再試行|再実行|リトライ)(?:試|実行|お願い)?(?:して|します)?(?:ください)?",
    "export": "(?:エクセル|excel|csv|ファイル)+[でに](?:出力|お願い)?(?:して|します)?(?:ください)?",
}
